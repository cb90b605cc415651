"""Waits until SSH logins to many hosts succeed, and explains why they do not.

Ansible's wait_for_connection takes a fork for each host and needs Python there, which kubespray has yet to install.
"""

from __future__ import annotations

import shlex
import subprocess
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ansible.constants import config
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

LOGINS_AT_ONCE = 32
HOSTS_SHOWN = 5
# The first value of an option wins, so these outrank the user's. A login that only runs `true` has nothing to
# lose to a false host, and leaves the question of host keys to the play that follows.
PROBE_OPTIONS = [
    "BatchMode=yes",
    "ConnectTimeout=10",
    "ConnectionAttempts=1",
    "ControlPath=none",
    "ForwardAgent=no",
    "LogLevel=ERROR",
    "StrictHostKeyChecking=no",
    "UserKnownHostsFile=/dev/null",
]


def login_command(name: str, variables: Mapping[str, Any]) -> list[str]:
    """Gives the ssh command that logs in as Ansible would."""

    def setting(key: str) -> Any:
        return config.get_config_value(key, plugin_type="connection", plugin_name="ssh", variables=variables)

    command = [setting("ssh_executable"), *(f"-o{option}" for option in PROBE_OPTIONS)]
    for flag, key in (("-l", "remote_user"), ("-p", "port"), ("-i", "private_key_file")):
        if value := setting(key):
            command += [flag, str(value)]
    for key in ("ssh_args", "ssh_common_args", "ssh_extra_args"):
        command += shlex.split(setting(key) or "")
    return [*command, "--", variables.get("ansible_host", name), "true"]


def log_in(command: list[str], deadline: float) -> str | None:
    """Tries until the deadline. Gives ssh's last complaint, or None after a login."""
    complaint = "not tried in time"
    while time.monotonic() < deadline:
        try:
            ssh = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=30, check=False)
        except subprocess.TimeoutExpired:
            complaint = "timed out"
            continue
        if ssh.returncode == 0:
            return None
        complaint = " ".join((ssh.stderr + ssh.stdout).split()) or f"exit status {ssh.returncode}"
        time.sleep(2)
    return complaint


def likely_cause(complaint: str, variables: Mapping[str, Any]) -> str:
    if any(sign in complaint for sign in ("Permission denied", "authentication failures", "login as the user")):
        return (
            f"The host refuses the login. Check that ssh_user ({variables.get('ansible_user')}) is the image's user, "
            "and that the private half of public_key_path is in ssh-agent or given with --private-key."
        )
    if jump_host := variables.get("berth_jump_host"):
        return (
            f"The jump host {jump_host} does not get through. Either the host has not booted (see `openstack console "
            f"log show NAME`), or its sshd listens elsewhere."
        )
    if "Connection refused" in complaint:
        return "The address answers but sshd does not: the host may not have booted. See `openstack console log show NAME`."
    if variables.get("ansible_host") == variables.get("ip"):
        return "The host has only a private address, and no jump host. Run from inside its network, or add one with number_of_bastions."
    variable = "bastion_allowed_remote_ips" if "bastion" in variables["group_names"] else "k8s_allowed_remote_ips"
    return f"A security group probably drops the connection: {variable} must hold this machine's public address."


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset({"hosts", "timeout"})

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, arguments = self.validate_argument_spec(
            {"hosts": {"type": "list", "required": True}, "timeout": {"type": "int", "required": True}}
        )
        self._shared_loader_obj.connection_loader.get("ssh", class_only=True)  # declares the settings
        hostvars = (task_vars or {})["hostvars"]
        hosts = {name: self.evaluate(hostvars.raw_get(name)) for name in sorted(set(arguments["hosts"]))}
        jump_hosts = {host["berth_jump_host"] for host in hosts.values() if "berth_jump_host" in host}
        first = {name: self.evaluate(hostvars.raw_get(name)) for name in jump_hosts}
        deadline = time.monotonic() + arguments["timeout"]

        Display().display(f"berth: waiting up to {arguments['timeout']} s for SSH on {len(hosts)} host(s)", stderr=True)
        # Jump hosts go first, so that their failure is not reported as that of the hosts behind them.
        for batch in (first, {name: hosts[name] for name in hosts if name not in first}):
            with ThreadPoolExecutor(LOGINS_AT_ONCE) as pool:
                logins = {name: pool.submit(log_in, login_command(name, batch[name]), deadline) for name in batch}
            if complaints := {name: text for name, login in logins.items() if (text := login.result())}:
                return {"failed": True, "msg": explain(complaints, batch)}
        return {"changed": False}

    def evaluate(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Templates those of a host's variables that the login and its diagnosis use."""
        templar = self._templar.copy_with_new_env(available_variables=variables)
        names = [*config.get_plugin_vars("connection", "ssh"), "berth_jump_host", "group_names", "ip"]
        return {name: templar.template(variables[name]) for name in names if name in variables}


def explain(complaints: dict[str, str], hosts: Mapping[str, Mapping[str, Any]]) -> str:
    shown = dict(list(complaints.items())[:HOSTS_SHOWN])
    return "\n".join(
        [
            f"No SSH login on {len(complaints)} host(s):",
            *(f"  {name} ({hosts[name].get('ansible_host', name)}): {text}" for name, text in shown.items()),
            *dict.fromkeys(likely_cause(text, hosts[name]) for name, text in shown.items()),
            "The servers stay, so run this again when that is mended. openstack_wait_for_ssh_timeout allows more time.",
        ]
    )
