"""Calls openstack_cluster with the inventory's variables.

A task cannot do this in YAML. Localhost does not see the group_vars of k8s_cluster, and `default(omit)` would
hide a mistake: with `k8s_master_fips: "{{ typo }}"`, the masters would silently get other addresses.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleActionFail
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


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset({"variables", "not_variables", "settings", "options"})

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        option_of = self._task.args["variables"]
        settings = self._task.args["settings"]
        variables = self.action("cluster_variables", {})
        variables.load([*option_of, *settings], self._task.args["not_variables"], task_vars)

        options = {
            "inventory_file": str(variables.folder / "hosts.yml"),
            "other_variables": sorted(name for name in variables.scope if name not in option_of),
            **{option: variables.value(name) for name, option in option_of.items() if name in variables.scope},
            **self._task.args["options"],
        }
        if "replace_hosts" in variables.extra_vars:
            options["replace_hosts"] = variables.value("replace_hosts")
        if not options.get("cluster_name"):
            raise AnsibleActionFail("Set openstack_cluster_name in the inventory's group_vars/all.")
        if options.get("state") != "absent" and boolean(options.get("cloud_controller_enabled"), strict=False):
            check_controller_credentials(variables.value)
        chosen_settings = {name: variables.value(name) for name in settings if name in variables.scope}
        if not self._task.check_mode:
            variables.record_sources()

        result = dict(self.action("openstack_cluster", options).run(task_vars=task_vars))
        # The file has the inventory, and Ansible copies a registered result for every later task.
        result.pop("inventory", None)
        known = set(variables.scope["groups"]["all"])
        return {
            **result,
            "cluster_name": str(options["cluster_name"]),
            "inventory_file": options["inventory_file"],
            "new_hosts": [host["name"] for host in result.get("hosts") or [] if host["name"] not in known],
            "settings": chosen_settings,
        }

    def action(self, name: str, arguments: dict[str, Any]) -> Any:
        """Loads one of Berth's other action plugins, which a checkout cannot import."""
        task = self._task.copy()
        task.action = name
        task.args = arguments
        return self._shared_loader_obj.action_loader.get(
            task.action,
            task=task,
            connection=self._connection,
            play_context=self._play_context,
            loader=self._loader,
            templar=self._templar,
            shared_loader_obj=self._shared_loader_obj,
            collection_list=task.collections,
        )
