"""Calls openstack_cluster with the inventory's variables.

A task cannot do this in YAML. Localhost does not see the group_vars of k8s_cluster, and `default(omit)` would
hide a mistake: with `k8s_master_fips: "{{ typo }}"`, the masters would silently get other addresses.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase

# Kubespray's external_openstack_* variables, and the environment variables that they default to.
CONTROLLER_SETTINGS = {
    "auth_url": ["OS_AUTH_URL"],
    "region": ["OS_REGION_NAME"],
    "username": ["OS_USERNAME"],
    "password": ["OS_PASSWORD"],
    "tenant_id": ["OS_TENANT_ID", "OS_PROJECT_ID"],
    "tenant_name": ["OS_TENANT_NAME", "OS_PROJECT_NAME"],
    "domain_id": ["OS_USER_DOMAIN_ID"],
    "domain_name": ["OS_USER_DOMAIN_NAME"],
    "application_credential_name": ["OS_APPLICATION_CREDENTIAL_NAME"],
    "application_credential_id": ["OS_APPLICATION_CREDENTIAL_ID"],
    "application_credential_secret": ["OS_APPLICATION_CREDENTIAL_SECRET"],
}
# One setting of each inner list is needed.
PASSWORD_LOGIN = [["username"], ["password"], ["tenant_name", "tenant_id"], ["domain_name", "domain_id"]]
APPLICATION_LOGIN = [["application_credential_name"], ["application_credential_id"], ["application_credential_secret"]]


def check_controller_credentials(value: Callable[[str], Any]) -> None:
    """Kubespray checks the same, but only near the end of the install."""

    def given(setting: str) -> bool:
        own = value(f"external_openstack_{setting}")
        return any(map(os.environ.get, CONTROLLER_SETTINGS[setting])) if own is None else bool(own)

    login = APPLICATION_LOGIN if any(given(setting) for [setting] in APPLICATION_LOGIN) else PASSWORD_LOGIN
    missing = [choices[0] for choices in [["auth_url"], ["region"], *login] if not any(map(given, choices))]
    if missing:
        raise AnsibleActionFail(
            "cloud_controller_enabled is true, but the controller lacks credentials: kubespray does not read "
            "clouds.yaml. Nothing was changed. Source an openrc file, or set:\n"
            + "\n".join(f"  external_openstack_{name} (or {CONTROLLER_SETTINGS[name][-1]})" for name in missing)
        )


def inventory_file(sources: list[str]) -> str:
    """Finds a place for hosts.yml from which Ansible will load it."""
    for source in map(Path, sources):
        if source.is_dir():
            return str(source.absolute() / "hosts.yml")
        if source.name == "hosts.yml":
            return str(source.absolute())
    raise AnsibleActionFail("Berth writes hosts.yml into the inventory's folder, so pass a folder: -i inventory/NAME")


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset({"variables", "options"})

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        option_of = self._task.args["variables"]
        scope = self.variables_of_a_master()
        templar = self._templar.copy_with_new_env(available_variables=scope)

        def value(name: str) -> Any:
            try:
                return templar.template(scope.get(name))
            except AnsibleError as error:
                raise AnsibleActionFail(f"{name}: {error}") from None

        options = {
            "inventory_file": inventory_file(scope["ansible_inventory_sources"]),
            "other_variables": sorted(name for name in scope if name not in option_of),
            **{option: value(name) for name, option in option_of.items() if name in scope},
            **self._task.args["options"],
        }
        if not options.get("cluster_name"):
            raise AnsibleActionFail("Set openstack_cluster_name in the inventory's group_vars/all.")
        if options.get("state") != "absent" and boolean(options.get("cloud_controller_enabled"), strict=False):
            check_controller_credentials(value)

        result = self.call_module(options, task_vars)
        # The file has the inventory, and Ansible copies a registered result for every later task.
        result.pop("inventory", None)
        known = set(scope["groups"]["all"])
        return {
            **result,
            "cluster_name": str(options["cluster_name"]),
            "inventory_file": options["inventory_file"],
            "new_hosts": [host["name"] for host in result.get("hosts") or [] if host["name"] not in known],
        }

    def variables_of_a_master(self) -> dict[str, Any]:
        """Gives what localhost would see if it were a master, without adding it to the inventory."""
        parent, masters = Group("k8s_cluster"), Group("kube_control_plane")
        parent.add_child_group(masters)
        host = Host("localhost")
        masters.add_host(host)
        return dict(self._task.get_variable_manager().get_vars(play=self._task.play, host=host, task=self._task))

    def call_module(self, options: dict[str, Any], task_vars: dict[str, Any] | None) -> dict[str, Any]:
        task = self._task.copy()
        task.action, task.args = "openstack_cluster", options
        action = self._shared_loader_obj.action_loader.get(
            task.action,
            task=task,
            connection=self._connection,
            play_context=self._play_context,
            loader=self._loader,
            templar=self._templar,
            shared_loader_obj=self._shared_loader_obj,
            collection_list=task.collections,
        )
        return dict(action.run(task_vars=task_vars))
