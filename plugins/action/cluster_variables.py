"""Finds Berth's variables in the inventory, for provision_cluster. Each one takes effect or stops the run.

They are read as a master sees them, and refused in any other place. internal/spec/inventory.go does the same for `berth -f`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml  # type: ignore[import-untyped]
from ansible import context
from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.inventory.manager import InventoryManager
from ansible.plugins.action import ActionBase

LOCALHOST = "host_vars/localhost"
# The groups and the host whose variables are read, weakest first.
READ_OWNERS = ["group_vars/all", "group_vars/k8s_cluster", "group_vars/kube_control_plane", LOCALHOST]
EXTENSIONS = [".yml", ".yaml", ".json"]
# Tells `berth -f` of the other -i.
SOURCES_FILE = ".berth-sources"

CLUSTER_NAME = "openstack_cluster_name"
OWN_VARIABLES = "openstack_own_variables"
IF_IT_IS_YOURS = f"If it is a variable of your own, list it in {OWN_VARIABLES}."
ONLY_WITH_E = ["replace_hosts", "without_kubernetes"]

# Kubespray's variables, which may need a host's facts.
API_PORT = "kube_apiserver_port"
CERTIFICATE_NAMES = "supplementary_addresses_in_ssl_keys"
RANGES = ["kube_pods_subnet", "kube_service_addresses"]

# Keys that keep their spelling when YAML 1.1 reads them as something other than text.
STABLE_KEY = re.compile(r"0|[1-9]\d*|[1-9]\d*\.\d*[1-9]|true|false|<<")


class Place(NamedTuple):
    """What one file sets for one group or host."""

    path: Path
    owner: str  # such as group_vars/all, also for that group's part of an inventory file
    variables: dict[str, Any]
    in_inventory_file: bool = False
    obstacle: str = ""  # why it is not read, whatever its owner

    @property
    def is_read(self) -> bool:
        return self.owner in READ_OWNERS and not self.obstacle

    @property
    def precedence(self) -> tuple[bool, bool, int]:
        return self.owner == LOCALHOST, not self.in_inventory_file, READ_OWNERS.index(self.owner)

    def __str__(self) -> str:
        return f"{self.path} (for {self.owner.split('/')[1]})" if self.in_inventory_file else str(self.path)


def starts_with(path: Path, *beginnings: bytes) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return file.read(64).startswith(beginnings)


def is_berths(path: Path) -> bool:
    return starts_with(path, b"# Written by Berth")


def folder_of(source: Path) -> Path:
    return source if source.is_dir() else source.parent


class UsersInventory(InventoryManager):
    """The inventory without hosts.yml, whose variables are an earlier run's output and would hide the user's."""

    def __init__(self, loader: Any, sources: list[str]) -> None:
        self.places: list[Place] = []
        super().__init__(loader, sources)

    def parse_source(self, source: str, cache: bool = False) -> bool:
        path = Path(source)
        if is_berths(path) or path.name == "hosts.yml" and not path.exists():
            return True
        before = self.variables_by_owner()
        parsed = super().parse_source(source, cache=cache)
        if os.path.isdir(path):  # each of its files has come through here
            return True
        obstacle = "a program, which `berth -f` cannot read" if starts_with(path, b"#!", b"\x7fELF") else ""
        for owner, variables in self.variables_by_owner().items():
            old = before.get(owner, {})
            added = {name: value for name, value in variables.items() if name not in old or old[name] is not value}
            added.pop("inventory_file", None)  # Ansible's own
            self.places.append(Place(path, owner, added, in_inventory_file=True, obstacle=obstacle))
        return bool(parsed)

    def variables_by_owner(self) -> dict[str, dict[str, Any]]:
        return {
            **{f"group_vars/{name}": dict(group.vars) for name, group in self.groups.items()},
            **{f"host_vars/{name}": dict(host.vars) for name, host in self.hosts.items()},
        }


def retyped_keys(node: yaml.Node) -> Iterator[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            if key.tag != "tag:yaml.org,2002:str" and not STABLE_KEY.fullmatch(str(key.value)):
                yield key
            yield from retyped_keys(value)


class ActionModule(ActionBase):
    """Is never a task, since a task's result would show the values. provision_cluster calls load, and then the rest."""

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        raise AnsibleActionFail("cluster_variables is a part of the role provision, and no task by itself.")

    def load(self, names: list[str], not_variables: dict[str, str], task_vars: dict[str, Any]) -> None:
        self.names = set(names)
        self.not_variables = not_variables
        self.extra_vars = self._task.get_variable_manager().extra_vars
        given = task_vars["ansible_inventory_sources"]
        self.sources = [Path(source).absolute() for source in given if os.path.exists(source) or Path(source).name == "hosts.yml"]
        inventory = UsersInventory(self._loader, given)
        self.hidden: list[str] = []
        self.places = inventory.places + list(self.other_places())
        self.folder = self.clusters_folder()

        self.scope = self.variables_of_a_master(inventory)
        self.scope["groups"] = task_vars["groups"]
        self.templar = self._templar.copy_with_new_env(available_variables=self.scope)
        own = self.value(OWN_VARIABLES) or []
        self.own = re.findall(r"[^\s,'\"\[\]]+", str(own)) if isinstance(own, str) else list(own)
        if problems := [*self.hidden, *self.stale_hosts_files(), *self.check_places(), *self.check_extra_vars()]:
            raise AnsibleActionFail("\n".join(["Nothing was changed.", *dict.fromkeys(problems)]))

    def other_places(self) -> Iterator[Place]:
        """Lists all that is not in an inventory file that Ansible has parsed."""
        folders = {folder_of(source).resolve(): folder_of(source) for source in self.sources}
        for folder in folders.values():
            yield from self.places_in(folder)
        # Ansible reads those beside an imported playbook only, and `berth -f` cannot know of either.
        playbooks = [Path(name).resolve().parent for name in context.CLIARGS.get("args", ()) if os.path.isfile(name)]
        for folder in sorted({Path(self._loader.get_basedir()).resolve(), *playbooks} - set(folders)):
            yield from (place._replace(obstacle="beside the playbook") for place in self.places_in(folder))
        # Whether Ansible reads these depends on its version and on ansible.cfg.
        for source in filter(Path.is_dir, self.sources):
            for path in sorted(set(source.glob("*.ini")) - set(self.sources)):
                for place in UsersInventory(self._loader, [str(path)]).places:
                    yield place._replace(obstacle="an .ini file that no -i names")

    def places_in(self, folder: Path) -> Iterator[Place]:
        for parent in filter(Path.is_dir, [folder / "group_vars", folder / "host_vars"]):
            entries = [path for path in parent.iterdir() if not path.name.startswith(".") and not path.name.endswith("~")]
            for name in sorted({path.stem if path.suffix in EXTENSIONS else path.name for path in entries}):
                if parent.name == "group_vars" and "." in name and (parent / name).is_file():
                    continue  # such as all.yml.bak
                owner = f"{parent.name}/{name}"
                found = [Path(os.fsdecode(path)) for path in self._loader.find_vars_files(str(parent), name)]
                yield from (self.read_place(path, owner) for path in found)
                yield from self.hidden_places(parent / name, owner)

    def hidden_places(self, stem: Path, owner: str) -> Iterator[Place]:
        """Of all, all.yml, all.yaml and all.json, Ansible reads only the first that is there."""
        paths = [stem.with_name(stem.name + extension) for extension in ["", *EXTENSIONS]]
        existing = [path for path in paths if path.exists()]
        for path in existing[1:]:
            place = self.read_place(path, owner)
            if place.is_read and place.variables:
                self.hidden.append(f"Ansible ignores {path} because {existing[0]} is there; move its variables into that.")
            else:
                yield place._replace(obstacle=f"which {existing[0]} hides")

    def read_place(self, path: Path, owner: str) -> Place:
        try:
            # From 2.19 on, Ansible would take this copy from the cache and not evaluate its templates.
            variables = self._loader.load_from_file(str(path), cache="none")
        except AnsibleError:  # Ansible says so itself, if a host needs the file
            variables = None
        return Place(path, owner, dict(variables) if isinstance(variables, dict) else {})

    def read_places(self) -> list[Place]:
        return sorted((place for place in self.places if place.is_read), key=lambda place: place.precedence)

    def clusters_folder(self) -> Path:
        """Picks the folder for hosts.yml: of several -i, the one that names the cluster."""
        folders = [folder_of(source) for source in self.sources if source.is_dir() or source.name == "hosts.yml"]
        if not folders:
            raise AnsibleActionFail("Berth writes hosts.yml into the inventory's folder, so pass a folder: -i inventory/NAME")
        naming = [place for place in self.read_places() if "{{" not in str(place.variables.get(CLUSTER_NAME, "{{"))]
        choices = [folder for place in naming for folder in folders if folder in place.path.parents]
        choices = choices or [folder for folder in folders if is_berths(folder / "hosts.yml")]
        return (choices or folders)[-1]

    def stale_hosts_files(self) -> Iterator[str]:
        for source in filter(Path.is_dir, self.sources):
            if is_berths(source / "hosts.yml") and source.resolve() != self.folder.resolve():
                yield (
                    f"{source / 'hosts.yml'} would bring its hosts into this cluster, whose folder is {self.folder}. "
                    "If they are this cluster's, move the file there; otherwise leave that -i out."
                )

    def variables_of_a_master(self, inventory: UsersInventory) -> dict[str, Any]:
        """Gives what localhost would see if it were a master, without adding it to the inventory."""
        cluster = Group("k8s_cluster")
        masters = Group("kube_control_plane")
        host = Host("localhost")
        cluster.add_child_group(masters)
        masters.add_host(host)
        by_owner = inventory.variables_by_owner()
        cluster.vars = by_owner.get("group_vars/k8s_cluster", {})
        masters.vars = by_owner.get("group_vars/kube_control_plane", {})
        host.vars = {**by_owner.get(LOCALHOST, {}), "inventory_dir": str(self.folder), "inventory_file": str(self.folder / "hosts.yml")}

        manager = self._task.get_variable_manager()
        whole_inventory = manager._inventory
        manager.set_inventory(inventory)
        try:
            return dict(manager.get_vars(play=self._task.play, host=host, task=self._task))
        finally:
            manager.set_inventory(whole_inventory)

    def check_places(self) -> Iterator[str]:
        in_effect = {name: value for place in self.read_places() for name, value in place.variables.items()}
        for place in self.places:
            yield from self.without_effect(str(place), place.variables)
            ours = {name: value for name, value in place.variables.items() if name in self.names and name not in RANGES}
            if place.is_read:
                yield from self.check_read_place(place, ours)
                continue
            lost = sorted(name for name, value in ours.items() if name not in self.own and in_effect.get(name, ...) != value)
            if lost:
                obstacle = f", {place.obstacle}," if place.obstacle else ""
                yield (
                    f"{place}{obstacle} sets {', '.join(lost)}, where Berth does not read it; "
                    f"move it to {self.folder}/group_vars/all. {IF_IT_IS_YOURS}"
                )

    def check_read_place(self, place: Place, ours: dict[str, Any]) -> Iterator[str]:
        if place.owner == LOCALHOST and API_PORT in ours:
            yield f"{place} sets {API_PORT}, where kubespray does not see it; move it to group_vars/k8s_cluster."
        if ours and os.path.relpath(place.path, self.folder) in self.own:
            yield f"{place} sets {', '.join(sorted(ours))}, but {OWN_VARIABLES} says that it holds none of Berth's; take it off that list."

        # Once parsed, the key 01 cannot be told from 1.
        mappings = [name for name, value in ours.items() if isinstance(value, dict)]
        is_plain_yaml = not place.in_inventory_file and place.path.suffix != ".json" and not starts_with(place.path, b"$ANSIBLE_VAULT")
        if mappings and is_plain_yaml:
            root = yaml.compose(place.path.read_bytes().expandtabs())  # JSON may be indented with tabs
            for name, value in (pair for pair in root.value if pair[0].value in mappings):
                for key in retyped_keys(value):
                    yield (
                        f"{place}: {name.value} has {key.value} in line {key.start_mark.line + 1}, which Ansible does not read as it is "
                        f'typed (01 becomes 1, and 010 becomes 8); write "{key.value}" in quotes, or what Ansible makes of it if the '
                        "playbook has built the cluster."
                    )

    def check_extra_vars(self) -> Iterator[str]:
        yield from self.without_effect("-e", {name: value for name, value in self.extra_vars.items() if name not in ONLY_WITH_E})
        if CERTIFICATE_NAMES in self.extra_vars and CERTIFICATE_NAMES not in self.own:
            yield (
                f"-e sets {CERTIFICATE_NAMES}, which would keep the cluster's public addresses out of the certificate; "
                f"move it to group_vars/k8s_cluster. If the list is complete as it is, name it in {OWN_VARIABLES}."
            )

    def without_effect(self, where: str, variables: dict[str, Any]) -> Iterator[str]:
        for name, advice in self.not_variables.items():
            asks_nothing = name == "state" and str(variables.get(name)).strip().lower() != "absent"
            if name in variables and not asks_nothing and name not in self.own:
                yield f"{where}: {name} has no effect among the inventory's variables; {advice}. {IF_IT_IS_YOURS}"

    def value(self, name: str) -> Any:
        """Evaluates a variable. What only kubespray's hosts can evaluate is handed on as {"template": TEXT}."""
        raw = self.scope.get(name)
        if name == CERTIFICATE_NAMES:
            return [self.for_each_master(item) for item in raw] if isinstance(raw, list) else self.for_each_master(raw) or []
        try:
            return self.templar.template(raw)
        except AnsibleError as error:
            if name == API_PORT or name in RANGES:
                return {"template": str(raw)}
            raise AnsibleActionFail(f"{name}: {error}") from None

    def for_each_master(self, raw: Any) -> Any:
        """Evaluates a template only if it must come out the same on every master. Localhost's facts would give wrong names."""
        if not isinstance(raw, str) or hasattr(raw, "__UNSAFE__") or not self.templar.is_template(raw):
            return raw
        rest = re.sub(r"{{\s*(\w+)\s*}}", lambda match: "" if self.is_constant(match[1]) else match[0], raw)
        return {"template": str(raw)} if "{" in rest else self.templar.template(raw)

    def is_constant(self, name: str) -> bool:
        places = [place for place in self.places if name in place.variables]
        is_for_all_masters = bool(places) and all(place.is_read and place.owner != LOCALHOST for place in places)
        return is_for_all_masters and "{" not in str(self.scope.get(name))

    def record_sources(self) -> None:
        record = self.folder / SOURCES_FILE
        outside = [place for place in self.read_places() if self.folder not in place.path.parents]
        lines = ["# Written by Berth, so that `berth -f` reads what the playbook did: its -i, from this folder."]
        for source in self.sources:
            is_file = source.is_file() and not is_berths(source)
            folder = source.resolve() if source.is_dir() else source.parent.resolve()
            lines.append(os.path.relpath(folder / source.name if is_file else folder, self.folder.resolve()))
        text = "\n".join(lines) + "\n"
        try:
            if not any(self.names & set(place.variables) for place in outside):
                if record.exists():
                    record.unlink()
            elif not record.exists() or record.read_text() != text:
                record.write_text(text)
        except OSError as error:
            raise AnsibleActionFail(f"Nothing was changed. Berth must be able to write in {self.folder}: {error}") from None
