"""The compiler rejects a flag. IREE reports many such mistakes as errors on the IR."""

from triage.classifiers.cause import ERRORS, Form
from triage.classifiers.failure import Kind
from triage.classifiers.rule import Classifier, Rule

CLASSIFIER = Classifier(
    Kind.USAGE,
    "The compiler rejects its command line. Flags are often renamed between releases.",
    (
        Rule(r"Unknown command line argument '-*([^'=]*)", r"unknown flag --\1"),
        Rule(r"for the --?([\w-]+) option: ", r"bad value for --\1"),
        Rule(r"(?:Too many|Not enough) positional|^no such option"),
        Rule(r"no HAL devices defined", r"\g<0>"),
        Rule(r"(?i)unknown (?:ROCM|HIP|CUDA|Vulkan|Metal|GPU) target|Unknown CPU", r"\g<0>"),
        Rule(r"(?:ROCM|HIP|CUDA) target (?:not set|feature|chip)|missing (?:ROCM|HIP) target"),
        # CUDA takes any `sm_N`, and leaves the target empty if it has no entry for that chip.
        Rule(r"missing GPU target in #hal\.executable\.target", "unknown GPU target"),
        Rule(r"unregistered (?:device alias|target (?:device|backend))", r"\g<0>"),
        Rule(r"target (?:backend|device) .{0,60}not registered", "target backend not registered"),
        Rule(r"device alias .* does not provide any executable targets"),
        Rule(r"must precede compile-to phase", "compile-from must precede compile-to"),
        Rule(r"does not refer to a registered pass", "unknown pass in a pipeline"),
        Rule(r"unknown custom value for (--[\w-]+)", r"bad value for \1"),
        Rule(r"(?i)(?:cannot|could not|failed to) open (?:\w+ ){0,2}file", "cannot open a file"),
        Rule(r"^--iree-[\w-]+ requires|set '--iree-input-type=|duplicate ROCM target feature"),
        Rule(r"failed to create target machine for target triple", "unknown target triple"),
        Rule(r"is neither a file nor a directory", "cannot open a file"),
        Rule(r"createTargetMachine\(.*\) failed", "unknown target triple", (*ERRORS, Form.FATAL)),
    ),
)
