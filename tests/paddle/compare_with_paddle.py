"""Exports small models with Paddle, runs them in Paddle, and compares tdsl's results.

Run it with a Python that has `paddlepaddle`: 2.6 writes the protobuf format, and 3.x JSON. Options after `--` go to
`tdsl run`. A case that is already in the folder is not exported again.

    python compare_with_paddle.py operators FOLDER [--only PATTERN] -- --reference
    python compare_with_paddle.py networks FOLDER -- --direct
    python compare_with_paddle.py models FOLDER
        checks the expected values of the cases in FOLDER against Paddle, and does not run tdsl
"""

import argparse
import json
import re
import sys
import zlib
from pathlib import Path

import numpy as np
from exports import compare, differences


def finish_case(folder, inputs, outputs):
    """Adds the arrays, and drops what tells of the exporting machine."""
    import paddle

    (folder / "model.pdiparams.info").unlink(missing_ok=True)
    if (file := folder / "model.pdmodel").exists():
        program = paddle.base.core.ProgramDesc(file.read_bytes())
        for block in map(program.block, range(program.num_blocks())):
            for op in map(block.op, range(block.op_size())):
                op.remove_attr("op_callstack")
        file.write_bytes(program.serialize_to_string())
    np.savez_compressed(folder / "inputs.npz", **inputs)
    np.savez_compressed(folder / "outputs.npz", **outputs)


def predict(folder, inputs):
    """The outputs of Paddle's inference engine, with no rewriting of the graph."""
    from paddle import inference

    programs = [*folder.glob("*.pdmodel"), *folder.glob("*.json")]
    if programs:
        config = inference.Config(str(programs[0]), str(programs[0].with_suffix(".pdiparams")))
    elif (folder / "__params__").exists():
        config = inference.Config(str(folder / "__model__"), str(folder / "__params__"))
    else:
        config = inference.Config(str(folder))
    config.switch_ir_optim(False)
    config.disable_glog_info()
    if hasattr(config, "disable_onednn"):
        config.disable_onednn()
    predictor = inference.create_predictor(config)
    for name, array in inputs.items():
        predictor.get_input_handle(name).copy_from_cpu(array)
    predictor.run()
    return {name: predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()}


def fetch_names(folder):
    if (folder / "model.json").exists():
        ops = json.loads((folder / "model.json").read_text())["program"]["regions"][0]["blocks"][0]["ops"]
        return [a["AT"]["D"] for op in ops if op["#"] == "1.fetch" for a in op["A"] if a["N"] == "name"]
    import paddle

    program = paddle.static.deserialize_program((folder / "model.pdmodel").read_bytes())
    return [op.input("X")[0] for op in program.global_block().ops if op.type == "fetch"]


def export_operators(folder, case, rng):
    """A case is a function of static tensors, and its defaults say what to feed it."""
    import paddle

    paddle.enable_static()
    feeds = dict(zip(case.__code__.co_varnames, case.__defaults__, strict=False))
    inputs = {name: feed.make(rng) for name, feed in feeds.items()}
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup), paddle.static.scope_guard(paddle.static.Scope()):
        tensors = [paddle.static.data(name, feeds[name].declared, str(inputs[name].dtype)) for name in feeds]
        results = list(case(*tensors))
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        paddle.static.save_inference_model(str(folder / "model"), tensors, results, executor, program=main)
        values = [np.array(value) for value in executor.run(main, inputs, results, return_numpy=False)]
    finish_case(folder, inputs, dict(zip(fetch_names(folder), values, strict=True)))


def export_network(folder, case, rng):
    import paddle

    paddle.disable_static()
    network, feeds = case()
    network.eval()
    for name, tensor in network.state_dict().items():
        if name.endswith(("_mean", "_variance", "bias")):
            low = 0.5 if name.endswith("_variance") else -0.2
            tensor.set_value(rng.uniform(low, low + 0.4, tensor.shape).astype("float32"))
    inputs = {name: feed.make(rng) for name, feed in feeds.items()}
    specs = [paddle.static.InputSpec(feeds[name].declared, str(inputs[name].dtype), name) for name in feeds]
    paddle.jit.save(paddle.jit.to_static(network, input_spec=specs, full_graph=True), str(folder / "model"))
    finish_case(folder, inputs, predict(folder, inputs))


def confirm(folder):
    """What Paddle finds wrong with the expected values that `case/case.json` lists."""
    case = json.loads((folder / "case/case.json").read_text())
    inputs, outputs = (
        {item["name"]: np.load(folder / "case" / item["file"]) for item in case[side]} for side in ("inputs", "outputs")
    )
    results = predict(folder, inputs)
    return differences(outputs, {name: results[name] for name in outputs})


def check(arguments, options):
    """Yields the name and the faults of each case."""
    import paddle

    if arguments.kind == "models":
        for folder in sorted(arguments.folder.glob("*/case")):
            if re.search(arguments.only, folder.parent.name):
                yield folder.parent.name, confirm(folder.parent)
        return
    from network_cases import NETWORKS
    from operator_cases import OPERATORS

    cases, export = (OPERATORS, export_operators) if arguments.kind == "operators" else (NETWORKS, export_network)
    for case in cases:
        name = case.__name__
        folder = arguments.folder / name
        if not re.search(arguments.only, name):
            continue
        try:
            if not (folder / "outputs.npz").exists():
                paddle.seed(zlib.crc32(name.encode()))
                with paddle.utils.unique_name.guard():
                    export(folder, case, np.random.default_rng(zlib.crc32(name.encode())))
        except Exception as error:
            yield name, [f"Paddle failed: {str(error).strip()[-600:]}"]
        else:
            yield name, compare(folder, options)


def main():
    words = sys.argv[1:]
    cut = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["operators", "networks", "models"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", metavar="PATTERN", help="a regular expression for the cases' names")
    passed = failed = 0
    for name, faults in check(parser.parse_args(words[:cut]), words[cut + 1 :]):
        for fault in faults:
            print(f"{name}: {fault}", flush=True)
        passed, failed = passed + (not faults), failed + bool(faults)
    print(f"{passed} of {passed + failed} cases hold")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
