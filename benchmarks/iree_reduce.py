"""`python iree_reduce.py LIBRARY ARGUMENT...`: iree-reduce, for which the wheel has no launcher."""

import ctypes
import os
import sys

if __name__ == "__main__":
    words = [b"iree-reduce", *map(os.fsencode, sys.argv[2:])]
    argv = (ctypes.c_char_p * (len(words) + 1))(*words, None)
    sys.exit(ctypes.CDLL(sys.argv[1]).ireeReduceRunMain(len(words), argv))
