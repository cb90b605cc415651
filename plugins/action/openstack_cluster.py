"""Runs the berth binary in place, because Ansible shows nothing of a module's output until it has ended."""

from __future__ import annotations

import json
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

ROOT = Path(__file__).resolve().parents[2]
GO_ARCH = {"x86_64": "amd64", "aarch64": "arm64"}


def find_binary() -> str:
    if chosen := os.environ.get("BERTH_BINARY"):
        if found := shutil.which(chosen):
            return found
        raise AnsibleActionFail(f"BERTH_BINARY is {chosen}, which is not an executable file.")
    released = f"berth-{platform.system().lower()}-{GO_ARCH.get(platform.machine(), platform.machine())}"
    for candidate in (ROOT / "bin/berth", ROOT / "bin" / released, "berth"):
        if found := shutil.which(str(candidate)):
            return found
    raise AnsibleActionFail(
        f"The berth binary is neither in {ROOT}/bin nor on PATH.\n"
        f"Build it with Go: make -C {shlex.quote(str(ROOT))} build\n"
        f"Or take {released} from a release (make dist), and put it on PATH as berth or name it in BERTH_BINARY."
    )


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        self._supports_async = True
        super().run(tmp, task_vars)
        if self._task.async_val or self._connection.transport != "local":
            return dict(self._execute_module(task_vars=task_vars, wrap_async=bool(self._task.async_val)))

        arguments = dict(self._task.args)
        self._update_module_args(self._task.action, arguments, task_vars)
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)
        return self.run_binary(arguments, {**os.environ, **{name: str(value) for name, value in environment.items()}})

    def run_binary(self, arguments: dict[str, Any], environment: dict[str, str]) -> dict[str, Any]:
        binary = find_binary()
        # Files, since a large result would fill a pipe while the progress is being read.
        with tempfile.TemporaryFile() as request, tempfile.TemporaryFile() as reply:
            request.write(json.dumps(arguments, default=str).encode())  # str decrypts a vaulted value
            request.seek(0)
            with subprocess.Popen(
                [binary], stdin=request, stdout=reply, stderr=subprocess.PIPE, env=environment, errors="replace"
            ) as berth:
                for line in berth.stderr or ():
                    if not self._task.no_log:
                        Display().display("berth: " + line.rstrip(), stderr=True)  # a piped stdout is buffered
            reply.seek(0)
            try:
                return dict(json.load(reply))
            except ValueError:
                raise AnsibleActionFail(
                    f"{binary} ended with status {berth.returncode} and no result. Another run continues its work."
                ) from None
