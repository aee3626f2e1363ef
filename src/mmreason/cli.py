"""Arguments and printing. The work is the Python API's, imported only once a verb needs it."""

import argparse
import atexit
import gc
import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TextIO

import mmreason
from mmreason import registry
from mmreason.errors import InputError, explain

_OPTIONS: dict[str, dict[str, Any]] = {
    "--task": {"action": "append", "help": "a task that `mmreason list` shows; fit and config take several"},
    "--model": {"metavar": "DIR", "help": "a saved model's folder, or its id on the Hugging Face Hub"},
    "--data": {"action": "append", "metavar": "PATH", "help": "a folder, archive or URL; for several tasks, TASK=PATH"},
    "--gold": {"metavar": "PATH", "help": "the data set that holds the right answers"},
    "--config": {"metavar": "NAME|FILE", "help": "a recipe, such as paper, or a YAML file"},
    "--out": {"metavar": "DIR", "help": "the folder to write to (default: under runs/)"},
    "--resume": {"action": "store_true", "help": "go on from the checkpoint in --out"},
    "--split": {"help": "train, holdout or a test split (default: the task's first test split)"},
    "--predictions": {"metavar": "FILE", "help": "the predictions file, which evaluate writes and score reads"},
    "--explain": {"metavar": "FILE", "help": "also write the evidence as an HTML page"},
    "--seeds": {"type": int, "default": 1, "metavar": "N", "help": "how many runs to average (default: 1)"},
    "--json": {"action": "store_true", "help": "print JSON"},
}
_OVERRIDE = re.compile(r"(?:search|data)\.\w+=")
_PAGE = '<!doctype html>\n<meta charset="utf-8">\n<title>mmreason</title>\n<body style="font-family: sans-serif">\n'


def _load(folder: str, overrides: Sequence[str]) -> Any:
    from mmreason.engine.machine import keep_freed_memory

    keep_freed_memory()  # not in `load`, which may be part of someone else's process
    return mmreason.load(folder, overrides)


def _fit(args: argparse.Namespace) -> None:
    from mmreason.data.files import read_json

    out = Path(args.out or f"runs/{'+'.join(args.task)}").expanduser()
    scoped = dict(
        item.split("=", 1) for item in args.data or [] if re.match(r"[\w-]+=", item) and not Path(item).exists()
    )
    if len(args.data or []) > max(1, len(scoped)):
        raise InputError("give one --data, or one --data TASK=PATH for each task")
    mmreason.fit(args.task, scoped or (args.data and args.data[0]), args.config, args.overrides, out, args.resume)
    if not _is_first_process():
        return
    record = read_json(out / "metrics.json")
    scores = ", ".join(f"{name} {value:.1f}" for name, value in record["holdout"].items()) or "none was held out"
    _say(f"Holdout{'' if args.data else ' (generated examples, no benchmark)'}: {scores}")
    homes = [out / "model"] if len(args.task) == 1 else [out / name / "model" for name in args.task]
    subject = "model is" if len(homes) == 1 else "models are"
    _say(f"Trained in {record['seconds']:.0f} s. The {subject} in {', '.join(map(str, homes))}")


def _is_first_process() -> bool:
    from pytorch_lightning.utilities import rank_zero_only

    return bool(rank_zero_only(lambda: True)())


def _evaluate(args: argparse.Namespace) -> None:
    scores = _load(args.model, args.overrides).evaluate(args.data, args.split, args.predictions)
    _say(json.dumps(scores) if args.json else scores)


def _predict(args: argparse.Namespace) -> int:
    from mmreason.data.files import replacing

    given = {field.removeprefix("field_"): value for field, value in vars(args).items() if field.startswith("field_")}
    typed = {field: value for field, value in given.items() if value is not None}
    sources: list[Any] = [item for item in args.inputs if not _OVERRIDE.match(item)]
    if not sources and not typed:
        raise InputError("give an INPUT file or folder, or type an example with the flags in `mmreason predict --help`")
    if args.explain and not args.explain.lower().endswith((".html", ".htm")):  # it may be an input, meant for INPUT
        raise InputError(f"--explain writes an HTML page, so its file must end in .html, unlike {args.explain}")
    model = _load(args.model, [item for item in args.inputs if _OVERRIDE.match(item)])
    status = 0
    with ExitStack() as files:
        if args.explain:
            draft = files.enter_context(replacing(Path(args.explain).expanduser()))
            page = files.enter_context(draft.open("w", encoding="utf-8", errors="backslashreplace"))
            page.write(_PAGE)
        for prediction in model.stream([*sources, {"id": "input", **typed}] if typed else sources):
            if prediction.error:
                status = _complain(prediction.error)
            if args.json or not prediction.error:
                _say(json.dumps(prediction.to_dict()) if args.json else prediction)
            if args.explain:
                page.write(f"{prediction._repr_html_()}\n<hr>\n")
    return status


def _score(args: argparse.Namespace) -> None:
    scores = mmreason.score(args.task, args.gold, args.predictions, args.split, args.overrides)
    _say(json.dumps(scores) if args.json else scores)


def _inspect(args: argparse.Namespace) -> None:
    import yaml

    report = mmreason.inspect(args.task, args.data, args.config, args.overrides)
    _say(json.dumps(report) if args.json else yaml.safe_dump(report, sort_keys=False, allow_unicode=True, width=200))


def _reproduce(args: argparse.Namespace) -> None:
    results = mmreason.reproduce(args.task, args.data, args.config, args.seeds, args.overrides, args.out)
    tables = "\n\n".join(f"{split}\n{scores}" for split, scores in results.items())
    if _is_first_process():
        _say(json.dumps(results) if args.json else tables)


def _config(args: argparse.Namespace) -> None:
    from mmreason.config import resolve_parts, to_yaml
    from mmreason.engine.scopes import make_tasks

    configs = {task.name: task.config for task in make_tasks(args.task, args.config, args.overrides)}
    for config in configs.values():
        resolve_parts(config)
    _say(to_yaml(configs if len(configs) > 1 else configs[args.task[0]]).rstrip())


def _list(args: argparse.Namespace) -> None:
    from mmreason.config import JOINT, recipe_names

    for kind in registry.kinds():
        _say(f"{kind}: {', '.join(registry.names(kind))}")
    for task in [*registry.names("task"), JOINT]:
        _say(f"recipes of {task}: {', '.join(recipe_names(task))}")


# For each verb: its function, its summary, its required options and its other options.
_VERBS: dict[str, tuple[Callable[[argparse.Namespace], int | None], str, str, str]] = {
    "fit": (
        _fit,
        "train a model; without --data, a small one on generated examples",
        "--task",
        "--data --config --out --resume",
    ),
    "evaluate": (_evaluate, "score a model on a split", "--model --data", "--split --predictions --json"),
    "predict": (_predict, "answer files, or one typed-in example", "--model", "--json --explain"),
    "score": (_score, "score a predictions file", "--task --gold --predictions", "--split --json"),
    "inspect": (
        _inspect,
        "counts, skipped records, label coverage and upper bounds",
        "--task --data",
        "--config --json",
    ),
    "reproduce": (
        _reproduce,
        "train, test, and compare with published scores",
        "--task --data",
        "--config --seeds --out --json",
    ),
    "config": (_config, "print the full config as YAML", "--task", "--config"),
    "list": (_list, "list the tasks, parts and recipes", "", ""),
}


def _verb_parser(verb: str) -> argparse.ArgumentParser:
    _, summary, required, optional = _VERBS[verb]
    parser = argparse.ArgumentParser(f"mmreason {verb}", description=summary)
    for option in [*required.split(), *optional.split()]:
        parser.add_argument(option, required=option in required.split(), **_OPTIONS[option])
    if verb == "predict":
        parser.add_argument(
            "inputs", nargs="*", metavar="INPUT", help="a file or folder, or a setting such as search.beam=1"
        )
        for task in registry.names("task"):
            flags = registry.get("task", task).flags
            # A flag that two tasks have is listed under the later one, so each group names all of its own.
            summary = " ".join(flag.names[0] for flag in flags)
            group = parser.add_argument_group(f"one {task} example", summary, conflict_handler="resolve")
            for flag in flags:
                many: dict[str, Any] = {"action": "append"} if flag.repeated else {}
                group.add_argument(
                    *flag.names, dest=f"field_{flag.field}", metavar=flag.field.upper(), help=flag.help, **many
                )
    elif verb != "list":
        parser.add_argument("overrides", nargs="*", metavar="key=value", help="settings; `mmreason config` shows them")
    return parser


def _say(text: object, file: TextIO | None = None) -> None:
    from mmreason.progress import printable

    file = file or sys.stdout
    encoding = file.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding), file=file, flush=True)


def _complain(message: object) -> int:
    _say(f"mmreason: error: {message}", sys.stderr)
    return 2


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # the process is ours
        gc.set_threshold(200_000)  # or it would search torch's and transformers' objects again and again
        atexit.register(gc.freeze)
    verbs = "\n".join(f"  {verb:<10} {summary}" for verb, (_, summary, _, _) in _VERBS.items())
    parser = argparse.ArgumentParser(
        "mmreason", epilog=f"verbs:\n{verbs}", formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--version", action="version", version=mmreason.__version__)
    parser.add_argument("verb", choices=_VERBS, metavar="VERB", help="see below; `mmreason VERB --help` says more")
    parser.add_argument("rest", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    chosen = parser.parse_args(argv)
    try:
        args = _verb_parser(chosen.verb).parse_intermixed_args(chosen.rest)
        for option in vars(args).keys() & {"task", "data"} if chosen.verb not in ("fit", "config") else ():
            if len(getattr(args, option)) > 1:
                raise InputError(f"give one --{option}")
            setattr(args, option, getattr(args, option)[0])
        return _VERBS[chosen.verb][0](args) or 0
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except InputError as error:
        return _complain(error)
    except OSError as error:
        return _complain(explain(error))
    except KeyboardInterrupt:
        return 130
