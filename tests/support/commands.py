"""Running the command line in tests."""

import contextlib
import io
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from neuralphy.cli import main


@dataclass
class Result:
    code: int
    out: str
    err: str


def neuralphy(*arguments):
    """Run a command in this process, which saves importing everything again."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as exit_:
            code = exit_.code
    if isinstance(code, str):
        return Result(1, out.getvalue(), err.getvalue() + code)
    return Result(code or 0, out.getvalue(), err.getvalue())


def python(*arguments, timeout=90, **options):
    """Run a new interpreter."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    return Result(done.returncode, done.stdout, done.stderr)


@contextlib.contextmanager
def start(*arguments, after="", **options):
    """Start a command in a new interpreter, `after` some Python. It is killed at the end."""
    program = f"import sys; sys.path.append({str(Path(__file__).parents[1])!r})\n"
    program += f"{textwrap.dedent(after)}\nfrom neuralphy.cli import main; main()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    with subprocess.Popen(
        [sys.executable, "-c", program, *map(str, arguments)], **pipes
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def limit_files_to(size):
    """Writing past the limit fails as it does on a full disk, after writing what fits."""
    return f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"
