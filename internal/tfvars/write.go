package tfvars

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"berth/internal/spec"
)

// write prints the file's own variables in its order, and then the defaults.
func (c *conversion) write() ([]byte, error) {
	var defaults []string
	for _, v := range variables {
		if c.isDefault(v.name) {
			defaults = append(defaults, v.name)
		}
	}
	out := bytes.NewBufferString("---\n# Converted from the variables of kubespray's Terraform.\n")
	err := c.writeSection(out, c.given)
	if len(defaults) > 0 {
		out.WriteString("\n# Terraform's defaults, where Berth's differ.\n")
	}
	err = errors.Join(err, c.writeSection(out, defaults))
	return out.Bytes(), err
}

func (c *conversion) writeSection(out *bytes.Buffer, names []string) error {
	section := &yaml.Node{Kind: yaml.MappingNode}
	for _, name := range names {
		if c.has(name) {
			section.Content = append(section.Content, bare(groupVar(name)), node(c.values[name]))
		}
	}
	if len(section.Content) == 0 {
		return nil
	}
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(section), encoder.Close())
}

func groupVar(name string) string {
	options := spec.Options()
	return options[slices.IndexFunc(options, func(o spec.Option) bool { return o.Name == name })].GroupVar
}

var (
	// template matches text that Ansible would hand to Jinja.
	template = regexp.MustCompile(`\{[{%#]|^#jinja2:`)
	// word matches keys that are text to YAML 1.1 too, whose yes, no, on, off, true, false and null have no _ or -.
	word = regexp.MustCompile(`^(az|etcd|flavor|policy|protocol|cloudinit|[a-z][a-z0-9]*[_-][a-z0-9_-]+)$`)
)

func node(value any) *yaml.Node {
	switch value := value.(type) {
	case string:
		text := quoted(value)
		if template.MatchString(value) {
			text.Tag = "!unsafe"
		}
		return text
	case list:
		items := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range value {
			items.Content = append(items.Content, node(item))
		}
		return items
	case object:
		members := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.SortedFunc(maps.Keys(value), keyOrder) {
			name := quoted(key)
			if word.MatchString(key) {
				name = bare(key)
			}
			members.Content = append(members.Content, name, node(value[key]))
		}
		return members
	}
	return bare(fmt.Sprint(value))
}

// keyOrder puts a rule's keys as they are read, and any others in natural order.
func keyOrder(a, b string) int {
	ruleKeys := []string{"protocol", "port_range_min", "port_range_max", "remote_ip_prefix"}
	return cmp.Or(slices.Index(ruleKeys, a)-slices.Index(ruleKeys, b), spec.NaturalOrder(a, b))
}

func bare(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

// quoted keeps Ansible from reading yes as a boolean, or 24.10 and 010 as numbers.
func quoted(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: text, Style: yaml.DoubleQuotedStyle}
}
