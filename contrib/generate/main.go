// Generate rewrites the files that derive from the options in internal/spec. Run it with `make generate`.
package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"berth/internal/spec"
)

const notice = "Written by `make generate` from internal/spec/options.go. Do not edit."

// generators has each file's path from the repository's root.
var generators = map[string]func([]spec.Option) ([]byte, error){
	"plugins/modules/openstack_cluster.yml": modulePage,
	"roles/provision/vars/main.yml":         roleVariables,
	"docs/variables.md":                     reference,
}

func main() {
	for path, generate := range generators {
		text, err := generate(spec.Options())
		if err == nil {
			err = os.WriteFile(path, text, 0o644)
		}
		if err != nil {
			log.Fatalf("%s: %v", path, err)
		}
	}
}

func yamlFile(document any) ([]byte, error) {
	text := bytes.NewBufferString("---\n# " + notice + "\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err := encoder.Encode(document)
	return text.Bytes(), err
}

// roleVariables maps each name in group_vars to the module's option, and lists the other names that the playbooks look for.
func roleVariables(options []spec.Option) ([]byte, error) {
	names := map[string]string{}
	for _, option := range options {
		if option.GroupVar != "" {
			names[option.GroupVar] = option.Name
		}
	}
	return yamlFile(map[string]any{
		"provision_variables":     names,
		"provision_not_variables": spec.NotVariables(),
		"provision_settings":      spec.PlaybookSettings,
	})
}

//go:embed module.yml
var moduleProse []byte

// modulePage is what ansible-doc shows.
func modulePage(options []spec.Option) ([]byte, error) {
	var page struct {
		Documentation map[string]any `yaml:"DOCUMENTATION"`
		Examples      string         `yaml:"EXAMPLES"`
		Return        yaml.Node      `yaml:"RETURN"`
	}
	if err := yaml.Unmarshal(moduleProse, &page); err != nil {
		return nil, err
	}
	entries, err := documented(options)
	if err != nil {
		return nil, err
	}
	page.Documentation["options"] = entries
	return yamlFile(&page)
}

type documentedOption struct {
	Description string
	Type        string
	Elements    string                      `yaml:",omitempty"`
	Required    bool                        `yaml:",omitempty"`
	Choices     []string                    `yaml:",omitempty"`
	Default     any                         `yaml:",omitempty"`
	Suboptions  map[string]documentedOption `yaml:",omitempty"`
}

func documented(options []spec.Option) (map[string]documentedOption, error) {
	entries := map[string]documentedOption{}
	for i, option := range options {
		help, required := strings.CutPrefix(option.Help, "Required. ")
		// ansible-doc sorts the options, which parts "The same for workers" from what it refers to.
		for _, earlier := range slices.Backward(options[:i]) {
			if !strings.HasPrefix(help, "The same") {
				break
			}
			if !strings.HasPrefix(earlier.Help, "The same") {
				help = strings.Replace(help, "The same", fmt.Sprintf("Like C(%s),", earlier.Name), 1)
			}
		}
		keys, err := documented(option.Keys)
		if err != nil {
			return nil, err
		}
		entry := documentedOption{help, option.Type, option.Elements, required, option.Choices, nil, keys}
		if option.Type == "str" && option.Default != "" {
			entry.Default = option.Default
		} else if err := yaml.Unmarshal([]byte(option.Default), &entry.Default); err != nil {
			return nil, fmt.Errorf("the default of %s: %w", option.Name, err)
		}
		entries[option.Name] = entry
	}
	return entries, nil
}

//go:embed variables.md.tmpl
var referenceTemplate string

// A table lists a section's options, or the keys that some options share.
type table struct {
	Title   string
	Owners  []string
	Options []spec.Option
}

func reference(options []spec.Option) ([]byte, error) {
	var sections []table
	for _, option := range options {
		if len(sections) == 0 || sections[len(sections)-1].Title != option.Section {
			sections = append(sections, table{Title: option.Section})
		}
		last := &sections[len(sections)-1]
		last.Options = append(last.Options, option)
	}
	page, err := template.New("").Funcs(template.FuncMap{"join": strings.Join}).Parse(referenceTemplate)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = page.Execute(&text, map[string]any{"Notice": notice, "Sections": sections, "Keys": keyTables(nil, options)})
	return text.Bytes(), err
}

// keyTables adds a table for each distinct set of keys, however deep.
func keyTables(tables []table, options []spec.Option) []table {
	for _, option := range options {
		if len(option.Keys) == 0 {
			continue
		}
		same := slices.IndexFunc(tables, func(t table) bool {
			return slices.EqualFunc(t.Options, option.Keys, func(a, b spec.Option) bool { return a.Name == b.Name })
		})
		if same < 0 {
			tables = keyTables(append(tables, table{Owners: []string{option.Name}, Options: option.Keys}), option.Keys)
		} else if !slices.Contains(tables[same].Owners, option.Name) {
			tables[same].Owners = append(tables[same].Owners, option.Name)
		}
	}
	return tables
}
