package inventory

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"

	"berth/internal/cloud"
	"berth/internal/slice"

	"go.yaml.in/yaml/v3"
)

// An Inventory is written in order, because kubespray treats the first master and the first etcd member specially.
type Inventory struct {
	cluster string
	vars    mapping
	hosts   mapping
	groups  []group
}

type group struct {
	name  string
	hosts []string
	vars  mapping
}

// A mapping keeps its order, which Go's maps do not.
type mapping []entry

type entry struct {
	key   string
	value any
}

func (m mapping) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(m))
	for i, e := range m {
		key, _ := json.Marshal(e.key)
		value, err := json.Marshal(e.value)
		if err != nil {
			return nil, err
		}
		members[i] = fmt.Appendf(nil, "%s:%s", key, value)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

// tree is the structure of Ansible's YAML plugin.
func (inv *Inventory) tree() mapping {
	withVars := func(m, vars mapping) mapping {
		if len(vars) == 0 {
			return m
		}
		return append(m, entry{"vars", vars})
	}
	var children mapping
	for _, g := range inv.groups {
		hosts := mapping(slice.Map(g.hosts, func(name string) entry { return entry{name, mapping{}} }))
		children = append(children, entry{g.name, withVars(mapping{{"hosts", hosts}}, g.vars)})
	}
	return mapping{{"all", append(withVars(mapping{{"hosts", inv.hosts}}, inv.vars), entry{"children", children})}}
}

// MarshalJSON gives the structure of Ansible's YAML plugin.
func (inv *Inventory) MarshalJSON() ([]byte, error) { return inv.tree().MarshalJSON() }

// Dynamic gives what an inventory script prints for --list.
func (inv *Inventory) Dynamic() ([]byte, error) {
	names := slice.Map(inv.groups, func(g group) string { return g.name })
	list := mapping{{"all", mapping{{"children", names}, {"vars", inv.vars}}}}
	for _, g := range inv.groups {
		list = append(list, entry{g.name, mapping{{"hosts", g.hosts}, {"vars", g.vars}}})
	}
	return json.MarshalIndent(append(list, entry{"_meta", mapping{{"hostvars", inv.hosts}}}), "", "  ")
}

// YAML gives the text of hosts.yml.
func (inv *Inventory) YAML(scope cloud.Scope) ([]byte, error) {
	text := bytes.NewBufferString(header(inv.cluster, scope))
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err := encoder.Encode(node(inv.tree()))
	return text.Bytes(), err
}

// node quotes all values, as Ansible's YAML 1.1 would read a user named "no" or a name such as 1:2 as something else.
func node(value any) *yaml.Node {
	switch value := value.(type) {
	case mapping:
		n := &yaml.Node{Kind: yaml.MappingNode}
		for _, e := range value {
			key := &yaml.Node{}
			_ = key.Encode(e.key) // text always encodes
			n.Content = append(n.Content, key, node(e.value))
		}
		return n
	case []string:
		return &yaml.Node{Kind: yaml.SequenceNode, Content: slice.Map(value, func(text string) *yaml.Node { return node(text) })}
	case []any:
		return &yaml.Node{Kind: yaml.SequenceNode, Content: slice.Map(value, node)}
	case string, template:
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: fmt.Sprint(value)}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
}

var inert = regexp.MustCompile(`^[\w*:.@-]+$`)

// check refuses text from the cloud, such as a provider's name, that Ansible could take for a template.
func (inv *Inventory) check() error { return checkInert(inv.tree()) }

func checkInert(value any) error {
	var parts []any
	switch value := value.(type) {
	case mapping:
		parts = slice.Map(value, func(e entry) any { return e.value })
	case []string:
		parts = slice.Map(value, func(text string) any { return text })
	case []any:
		parts = value
	case string:
		if !inert.MatchString(value) {
			return fmt.Errorf("the cloud gave the value %.80q, which does not belong in an inventory", value)
		}
	}
	for _, part := range parts {
		if err := checkInert(part); err != nil {
			return err
		}
	}
	return nil
}
