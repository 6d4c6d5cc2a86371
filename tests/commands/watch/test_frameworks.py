"""Scripts of real PyTorch, iree-turbine and JAX, whose own results are the reference."""

import subprocess
import sys

from support import triage
from watching import blamed_line, needs_jax, needs_pytorch, only_bundle, watch


@needs_pytorch
def test_torch_compile_gets_its_line_back_and_a_script_for_eager_mode(tmp_path):
    document = watch(
        tmp_path,
        """
        import torch
        def model(x):
            y = torch.sigmoid(x)
            y = torch.roll(y, 9, dims=1)
            return y * 2
        torch.compile(model, backend="turbine_cpu")(torch.arange(12.0).reshape(3, 4) / 7)
        """,
    )
    bundle = only_bundle(document)
    assert document["status"] == 0
    assert bundle["source"][0]["op"] == "torch.aten.roll"
    assert blamed_line(bundle) == "y = torch.roll(y, 9, dims=1)"
    assert bundle["run"]["references"][0]["name"] == "PyTorch"
    script = tmp_path / bundle["bundle"] / "repro.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert "IREE differs from eager mode" in done.stderr


@needs_pytorch
def test_weights_from_a_parameter_file_reach_pytorch_but_no_bundle(tmp_path):
    document = watch(
        tmp_path,
        """
        import iree.compiler, iree.runtime as rt, torch
        from iree.turbine import aot
        class Model(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.mix = torch.nn.Linear(4, 4)
            def forward(self, x):
                return self.mix(x).roll(7, 0)
        class Twin(Model):
            def forward(self, x):
                return self.mix(x).roll(1, 0)
        torch.manual_seed(0)
        model, x = Model(), 0.731 + torch.rand(5, 4) / 1000
        model.mix.weight.data = 0.917 + torch.rand(4, 4) / 1000
        x[0] *= -1
        aot.externalize_module_parameters(model)
        aot.save_module_parameters("weights.irpa", model)
        aot.export(model, args=(x,)).save_mlir("model.mlir")
        str(aot.export(Twin(), args=(x,)).mlir_module)
        binary = iree.compiler.compile_file("model.mlir", target_backends=["llvm-cpu"])
        index, config = rt.ParameterIndex(), rt.Config("local-sync")
        index.load("weights.irpa")
        weights = rt.create_io_parameters_module(config.vm_instance, index.create_provider(scope="model"))
        module = rt.VmModule.copy_buffer(config.vm_instance, binary)
        rt.load_vm_modules(weights, module, config=config)[1].main(x.numpy())
        """,
    )
    bundle = only_bundle(document)
    assert blamed_line(bundle) == "return self.mix(x).roll(7, 0)"
    assert bundle["private_files"] == bundle["real_values"] == []
    for file in (tmp_path / bundle["bundle"]).iterdir():
        assert not any(digits in file.read_text() for digits in ("0.731", "0.917", "9.17")), file
    assert triage("replay", "--run", bundle["bundle"], cwd=tmp_path).returncode == 0


@needs_pytorch
def test_many_ops_agree_with_pytorch_and_the_scripts_own_error_gets_no_bundle(tmp_path):
    document = watch(
        tmp_path,
        """
        import iree.runtime as rt, torch, torch.nn.functional as F
        from iree.turbine import aot
        class Model(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.table, self.norm = torch.nn.Embedding(300, 8), torch.nn.LayerNorm(8)
            def forward(self, ids, mask):
                x = self.norm(self.table(ids)) + torch.arange(8)
                a, b = x.split(4, -1)
                x = torch.cat([F.gelu(a, approximate="tanh"), b.half().float()], -1)
                x = x.masked_fill(mask[:, None], float("-inf")).reshape(ids.shape[0] * 2, 4)
                return x, x.max(-1)[0] > 0, ids.to(torch.bfloat16).float()
        inputs = torch.tensor([1, 299, 5]), torch.tensor([True, False, False])
        rows = {0: torch.export.Dim("rows")}
        binary = aot.export(Model(), args=inputs, dynamic_shapes=[rows, rows]).compile(save_to="m.vmfb")
        rt.load_vm_flatbuffer_file("m.vmfb", driver="local-task").main(*(x.numpy() for x in inputs))
        raise KeyError("own")
        """,
    )
    assert (document["status"], document["reductions"], document["remarks"]) == (1, [], [])
    assert (
        "nothing wrong that we could see; its results agree with PyTorch" in document["done"].stderr
    )


@needs_jax
def test_xla_shows_a_wrong_result_in_text_without_locations(tmp_path):
    document = watch(
        tmp_path,
        """
        import iree.compiler, iree.runtime as rt, jax, numpy as np
        def bucket(x):
            scaled = x * 10
            return scaled.astype("int32")
        x = np.array([0.175, 0.31], "float32")
        binary = iree.compiler.compile_str(jax.jit(bucket).lower(x).as_text(), target_backends=["vmvx"])
        rt.load_vm_flatbuffer(binary, driver="local-sync").main(x)
        """,
    )
    bundle = only_bundle(document)
    assert blamed_line(bundle) == 'return scaled.astype("int32")'
    assert bundle["run"]["references"][0] | {"flags": None} == {
        "name": "XLA",
        "verdict": "differs",
        "remark": None,
        "flags": None,
    }
