"""Made-up output in each form that tools print, for what a release wheel cannot be made to say."""

BANNER = "Please report issues to https://example.org/issues and include the crash backtrace.\nStack dump:\n"
HANDLER = [
    "llvm::sys::PrintStackTrace(llvm::raw_ostream&, int)",
    "llvm::sys::RunSignalHandlers()",
    "SignalHandler(int, siginfo_t*, void*)",
    "(/lib/x86_64-linux-gnu/libc.so.6+0x3c050)",
]
ABORT = [
    "raise (/lib/x86_64-linux-gnu/libc.so.6+0x3bfb2)",
    "abort ./stdlib/abort.c:81:7",
    "(/lib/x86_64-linux-gnu/libc.so.6+0x26395)",
]
PATTERN = "(anonymous namespace)::FoldPad::matchAndRewrite(mlir::Operation*) const Pad.cpp:0:0"
DRIVER = [
    "mlir::PatternApplicator::matchAndRewrite(mlir::Operation*) PatternApplicator.cpp:0:0",
    "mlir::iree_compiler::(anonymous namespace)::PadPass::runOnOperation() Pad.cpp:0:0",
    "mlir::detail::OpToOpPassAdaptor::run(mlir::Pass*, mlir::Operation*) Pass.cpp:0:0",
]


def stack(*frames, dying=()):
    rows = enumerate([*HANDLER, *dying, *frames])
    return BANNER + "".join(f"{f'#{n}':>3} 0x{0x7F00A0001000 + 64 * n:016x} {f}\n" for n, f in rows)


def error(text, *notes, place="model.mlir:12:7"):
    lines = [f"{place}: error: {text}", "  %3 = arith.addf %1, %2 : f32", "       ^"]
    return "\n".join([*lines, *(f"{place}: note: {note}" for note in notes), ""])


def glibc_assert(file, function, condition):
    return f"iree-compile: {file}:88: {function}: Assertion `{condition}' failed.\n"


def failed_cast(to):
    function = f"decltype(auto) llvm::cast(const From &) [To = {to}, From = mlir::Type]"
    return glibc_assert("/src/llvm/include/llvm/Support/Casting.h", function, CAST)


def dump_header(type_name, name):
    return f"// -----// IR Dump After {type_name} Failed: {name}{{x=1}} //----- //\nmodule {{\n}}\n"


CAST = 'isa<To>(Val) && "cast<Ty>() argument of incompatible type!"'
FOLLOW_ON = error("failed to run translation of source executable to target executable for backend #hal.executable.target<>")  # fmt: skip
DISTRIBUTE = error("'func.func' op failed to distribute")

# One segfault, as each tool shows it.
SEGFAULTS = {
    "symbolized": stack("mlir::getConstantIntValue(mlir::OpFoldResult) Utils.cpp:0:0", "mlir::iree_compiler::padOf(mlir::Value) Pad.cpp:0:0", PATTERN, *DRIVER),
    "debug-build": stack(
        "llvm::SmallVectorBase<unsigned int>::size() const /src/llvm/ADT/SmallVector.h:78:32",
        "std::optional<llvm::SmallVector<long, 6u> > mlir::iree_compiler::padOf<mlir::Value>(mlir::Value) /src/Pad.cpp:31:9",
        "(anonymous namespace)::FoldPad::matchAndRewrite(mlir::Operation*) const::'lambda'(long)::operator()(long) const /src/Pad.cpp:60:3",
    ),
    "no-symbolizer": BANNER + """\
0  libIREECompiler.dylib    0x0000000100f6a10c llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) + 72
1  libsystem_platform.dylib 0x00000001a33254c4 _sigtramp + 56
2  libIREECompiler.dylib    0x0000000100a1a000 mlir::iree_compiler::padOf(mlir::Value) + 12
3  libIREECompiler.dylib    0x0000000100a1b000 (anonymous namespace)::FoldPad::matchAndRewrite(mlir::Operation*) const + 808
""",
    "windows": """\
Exception Code: 0xC0000005
 #0 0x00007ffc44195d98 mlir::iree_compiler::padOf(class mlir::Value) D:\\src\\Pad.cpp:31:0
 #1 0x00007ffc44195fd2 `anonymous namespace'::FoldPad::matchAndRewrite D:\\src\\Pad.cpp:60:0
""",
    "windows-no-symbolizer": """\
Exception Code: 0xC0000005
0x00007FFC37CE60F1, C:\\b\\iree-compile.exe(0x00007FFC37810000) + 0x4D60F1 byte(s), mlir::iree_compiler::padOf() + 0x21 byte(s), D:\\src\\Pad.cpp, line 31 + 0x5 byte(s)
0x00007FFC37CE697E, C:\\b\\iree-compile.exe(0x00007FFC37810000) + 0x4D697E byte(s), `anonymous namespace'::FoldPad::matchAndRewrite() + 0x6E byte(s), D:\\src\\Pad.cpp, line 60
""",
    "visual-studio": """\
[Inline Frame] iree-compile.exe!mlir::iree_compiler::padOf(mlir::Value v) Line 31 (d:\\src\\Pad.cpp:31)
iree-compile.exe!`anonymous namespace'::FoldPad::matchAndRewrite::__l7::<lambda>(long n) Line 60 (d:\\src\\Pad.cpp:60)
""",
    "gdb": """\
Thread 3 "llvm-worker-1" received signal SIGSEGV, Segmentation fault.
(gdb) bt
#0  mlir::iree_compiler::padOf (value=...) at /src/Pad.cpp:31
#1  0x00007fffe8042476 in (anonymous namespace)::FoldPad::matchAndRewrite (this=0x5555, op=<optimized out>)
    at /src/Pad.cpp:60
#2  0x00007fffe8042999 in ?? () from /lib/x86_64-linux-gnu/libc.so.6
""",
    "lldb": """\
* thread #1, queue = 'com.apple.main-thread', stop reason = EXC_BAD_ACCESS (code=1, address=0x8)
  * frame #0: 0x000000010a6a96cc libIREECompiler.dylib`mlir::iree_compiler::padOf(value=Value @ 0x16fdf) at Pad.cpp:31:9 [opt]
    frame #1: 0x000000010a6a9700 libIREECompiler.dylib`(anonymous namespace)::FoldPad::matchAndRewrite(mlir::Operation*) const + 808
""",
    "sanitizer": """\
AddressSanitizer:DEADLYSIGNAL
==71==ERROR: AddressSanitizer: heap-use-after-free on address 0x619000001e80 at pc 0x00000039d86a
    #0 0x39d869 in __asan_memcpy (/b/iree-compile+0x39d869) (BuildId: 12ab)
    #1 0x47c54b in mlir::iree_compiler::padOf(mlir::Value) /src/Pad.cpp:31:9
    #2 0x474fb5 in (anonymous namespace)::FoldPad::matchAndRewrite(mlir::Operation*) const /src/Pad.cpp:60:3
freed by thread T0 here:
    #0 0x39d000 in operator delete(void*) (/b/iree-compile+0x39d000)
    #1 0x47c000 in mlir::iree_compiler::eraseAll() /src/Erase.cpp:3:1
""",
}  # fmt: skip

# One assert, as each C library prints it.
ASSERTS = {
    "glibc": glibc_assert("/a/llvm/lib/Target/AMDGPU/SIFoldOperands.cpp", "void llvm::fold(llvm::MachineInstr &)", 'Reg.isVirtual() && "not " "virtual"'),
    "macos": 'Assertion failed: (Reg.isVirtual() && "not " "virtual"), function fold, file SIFoldOperands.cpp, line 91.\n',
    "msvc": 'Assertion failed: Reg.isVirtual() && "not " "virtual", file D:\\my src\\llvm\\lib\\Target\\AMDGPU\\SIFoldOperands.cpp, line 120\nException Code: 0x80000003\n',
    "musl": 'Assertion failed: Reg.isVirtual() && "not virtual" (/b/llvm/lib/Target/AMDGPU/SIFoldOperands.cpp: fold: 7)\n',
}  # fmt: skip

# Output, and its signature.
KINDS = [
    ("iree-compile: Unknown command line argument '--iree-x=1'.  Try: 'iree-compile --help'", "usage: unknown flag --iree-x"),
    ("<unknown>:0: error: Unknown CUDA target 'x'\n" + stack(PATTERN), "usage: Unknown CUDA target"),
    (error("custom op 'a.b' is unknown"), "invalid-input: custom op 'a.b' is unknown"),
    ('loc("m.mlir":4:3): error: use of undeclared SSA value name', "invalid-input: use of undeclared SSA value name"),
    (error("expected string", "see current operation: x"), "verifier: expected string"),
    ("subprocess.TimeoutExpired: Command 'x' timed out after 60 seconds", "hang: timed out"),
    ("FAILED: a.vmfb\n3/9 Test #3: matmul ....***Timeout  60.01 sec", "hang: timed out"),
    ("terminate called after throwing an instance of 'std::bad_alloc'\n  what():  std::bad_alloc\n", "out-of-memory: allocation failed"),
    ("LLVM ERROR: out of memory\nAllocation failed\n" + stack(PATTERN, dying=ABORT), "out-of-memory: allocation failed in FoldPad::matchAndRewrite"),
    ("./compile.sh: line 4:  8812 Killed                  iree-compile m.mlir", "out-of-memory: killed by the system"),
    ("Error invoking IREE compiler tool iree-compile\nError code: -9\nDiagnostics:\n", "out-of-memory: killed by the system"),
    ("error: <unknown>:0:0: local memory (70000) exceeds limit (65536) in function 'f'", "resource-limit: local memory exceeds the limit"),
    (error("'memref.alloc' op shared memory allocation size overflows 64 bits"), "resource-limit: 'memref.alloc' op shared memory allocation size overflows N bits"),
    ("LLVM ERROR: ran out of registers during register allocation\n" + stack(), "resource-limit: ran out of registers"),
    ("LLVM ERROR: Cannot select: t7: v4f16,ch = AMDGPUISD::FMED3 # D:1 t1, t2\n", "llvm-backend: Cannot select: vNf16,ch = AMDGPUISD::FMED3"),
    ("LLVM ERROR: LLVM ERROR: Cannot select: intrinsic %llvm.amdgcn.loopCannot select: intrinsic %llvm.amdgcn.loop\n", "llvm-backend: Cannot select: intrinsic %llvm.amdgcn.loop"),
    ("LLVM ERROR: cannot select: %8:vgpr(<2 x s16>) = G_FPOW %6:vgpr, %7:vgpr (in function: f)", "llvm-backend: cannot select: G_FPOW"),
    ("*** Bad machine code: Using an undefined physical register ***\nLLVM ERROR: Found 2 machine code errors.", "llvm-backend: Bad machine code: Using an undefined physical register"),
    ("error: <unknown>:0:0: in function f_3 void (ptr addrspace(1)): unsupported dynamic alloca", "llvm-backend: unsupported dynamic alloca"),
    ("Unknown spill size\nUNREACHABLE executed at /l/llvm/lib/Target/AMDGPU/SIInstrInfo.cpp:17!\n", "llvm-backend: SIInstrInfo.cpp: UNREACHABLE Unknown spill size"),
    (failed_cast("llvm::VectorType") + BANNER + "1.\tRunning pass 'AMDGPU lower pointers' on module 'm'.\n", f"llvm-backend: Casting.h: {CAST} [VectorType, Type]"),
    (stack("llvm::SITargetLowering::lowerSelect(llvm::SDValue) const"), "llvm-backend: SITargetLowering::lowerSelect"),
    (glibc_assert("/l/mlir/lib/Target/LLVMIR/ModuleTranslation.cpp", "void f()", "block"), "assertion: ModuleTranslation.cpp: block"),
    ("LLVM ERROR: Building op `a.b` but it isn't known\n" + stack(PATTERN), "assertion: Building op `a.b` but it isn't known"),
    (DISTRIBUTE + FOLLOW_ON + glibc_assert("Pad.cpp", "void f()", "n > 0"), "assertion: Pad.cpp: n > 0"),
    (stack(PATTERN, dying=[*ABORT, "__assert_fail (/lib/libc.so.6+0x39e96)"]), "assertion: FoldPad::matchAndRewrite"),
    (error("invalid size 3", place="<unknown>:0") + glibc_assert("/mlir/IR/StorageUniquerSupport.h", "T get()", "verifyInvariants()"), "assertion: StorageUniquerSupport.h: verifyInvariants() after invalid size N"),
    (stack("llvm::InstCombinerImpl::visitAdd(llvm::Value*)"), "crash: InstCombinerImpl::visitAdd"),
    ("[1]    412 segmentation fault (core dumped)  iree-compile m.mlir", "crash: SIGSEGV"),
    ("Error invoking IREE compiler tool iree-compile.exe\nError code: 3221225477\nDiagnostics:\n", "crash: SIGSEGV"),
    ("/src/Pad.cpp:31:9: runtime error: division by zero\n", "crash: division by zero"),
    ('  File "/a/extras/onnx_importer.py", line 9, in import_all\n    go()\n  File "/a/extras/onnx_importer.py", line 7, in import_node\n    raise Error(\na.b.OnnxImportError: No input \'x/7\' in 3 nodes: dims: 2\nname: 4\n', "crash: OnnxImportError: No input NAME in N nodes in import_node"),
    ("double free or corruption (out)\n" + stack(PATTERN, dying=ABORT), "crash: FoldPad::matchAndRewrite"),
    (error("'a.b' op is wrong") + stack(PATTERN), "crash: FoldPad::matchAndRewrite"),
    (error("operand #2 does not dominate this use", "see current operation: x", "operand defined here (op in the same block)"), "dominance: operand does not dominate this use, defined here (op in the same block)"),
    (DISTRIBUTE + FOLLOW_ON, "distribution: 'func.func' op failed to distribute"),
    (DISTRIBUTE + dump_header("APass", "a") + stack("mlir::AsmPrinter::print()"), "distribution: 'func.func' op failed to distribute"),
    (DISTRIBUTE + "\nInvoked with:\n iree-compile -\n" + ASSERTS["glibc"], "distribution: 'func.func' op failed to distribute"),
    (error("cannot get concrete layout for contraction"), "distribution: cannot get concrete layout for contraction"),
    (error("'a.b' op has a bad #iree_gpu.pipeline<VectorDistribute>"), "verifier: 'a.b' op has a bad #iree_gpu.pipeline"),
    ("failed to legalize operation 'a.b' that was explicitly marked illegal", "legalization: failed to legalize operation 'a.b'"),
    (error("op was not bufferized"), "legalization: op was not bufferized"),
    ("lld: error: undefined hidden symbol: __ocml_x\n" + FOLLOW_ON, "link: undefined symbol: __ocml_x"),
    ("ld.lld: error: /tmp/m-e64538.o: bad relocation 12", "link: FILE: bad relocation N"),
    (FOLLOW_ON + error("'a.b' op is wrong"), "verifier: 'a.b' op is wrong"),
    ("/src/a.cpp:3:1: error: expected ';'\n" + error("'a.b' op is wrong"), "verifier: 'a.b' op is wrong"),
    ("curl: error: rate limit exceeded\ngit: could not open file x\n" + DISTRIBUTE, "distribution: 'func.func' op failed to distribute"),
    (DISTRIBUTE + "$ iree-compile next.mlir\n" + stack(PATTERN), "distribution: 'func.func' op failed to distribute"),
    ("/usr/include/c++/12/optional:477: T &get(): Assertion 'engaged()' failed.\n" + stack(PATTERN, dying=ABORT), "assertion: optional: engaged() in FoldPad::matchAndRewrite"),
    ("Assertion failed: (rank > 0), function f, file AMDGPUDistributeContract.cpp, line 2.", "assertion: AMDGPUDistributeContract.cpp: rank > 0"),
    ("# error: command failed with exit status: -8", "crash: SIGFPE"),
    (error("CHECK: expected string not found in input"), "unknown: CHECK: expected string not found in input"),
    (FOLLOW_ON, "unknown: failed to run translation of source executable to target executable for backend #hal.executable.target"),
    ("Error invoking IREE compiler tool iree-compile\nError code: 1\nDiagnostics:\n", "unknown: exit status 1"),
]  # fmt: skip

NO_FAILURE = [
    "",
    "[3/9] clang++ -Werror -c error_handling.cpp\n0 errors, 2 warnings\nProcess completed with exit code 0",
    "m.mlir:1:1: warning: failed to distribute\nm.mlir:1:1: note: see current operation: x\n",
    "m.mlir:1:1: remark: the last error: was recovered\n",
    '  cf.assert %0, "m.mlir:1:1: error: LLVM ERROR: no"\n  util.status.check_ok %1, "Assertion failed: x"\n',
    "// CHECK: error: 'a.b' op is wrong\n// expected-error @+1 {{operand #0 does not dominate this use}}\n",
    '%c = arith.constant dense<"0x0000803F0000803F"> : tensor<2xf32>\n%d = arith.constant 0x1F800000 : f32\n',
    "#5 exporting layers (cached)\n#6 DONE (0.1s)\n#7 0.312 compiled 3 modules\n",
    "Connection timed out after 5000 milliseconds, retrying\n",
    "7 buffer 0x00007f0012345678 allocated\n",
    "/src/a.cpp:3:1: note: in expansion of macro 'assert'\n100% tests passed, 0 tests failed out of 9\n",
]

PREFIXES = ["2025-02-25T11:21:31.1576148Z ", "[build] ", "E           ", "12: ", "# | ", "> ", "#9 31.20 ", "linux\tBuild\t2025-02-25T11:21:31.15Z ", "[10:31:07] ", "    ",
    "2031-01-09T08:15:00.5Z 00O+", "2031-01-09T08:15:00.123456789-08:00 ", "gpu_worker.2  | ", "[pod/build-7d9f8c6b5-x2x9k/compile-all-the-models] ",
    "2031-01-09T08:15:00.1Z stderr F ", "Jan  9 08:15:00 node3 build.sh[812]: ", "(worker pid=7, ip=x) ", "[1,0]<stderr>:", "\x1b_bk;t=1700000000\x07",
    "[   12.345678] ", "2031-01-09 08:15:00,123 - build - ERROR - ", "E0109 08:15:00.123456  4242 run.py:88] ", "iree-deriv> ", "[2031-01-09T08:15:00.123Z] "]  # fmt: skip
