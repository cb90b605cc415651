package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

const (
	berthName    = "berth"
	commandName  = "command"
	playbookName = "playbook"
	shippedName  = "shipped"
	tunedName    = "tuned"
)

var allContenders = []string{berthName, commandName, playbookName, shippedName, tunedName}

func isPeer(name string) bool { return name == shippedName || name == tunedName }

// A contender builds and destroys clusters. Only the commands that it returns are timed.
type contender interface {
	// prepare readies an empty working folder, and says which version will run there.
	prepare(ctx context.Context, dir string) (version string, err error)
	// command saves the input in the folder and returns the command line to run there.
	command(dir string, input variables, destroy bool) ([]string, error)
}

func newContender(name string, o options) (contender, error) {
	if !isPeer(name) {
		binary, err := findProgram(o.berth)
		if err != nil {
			return nil, fmt.Errorf("%w; run make build", err)
		}
		if name == playbookName {
			checkout, err := os.Getwd()
			return playbook{binary, checkout}, err
		}
		return berth{binary, name == commandName}, nil
	}
	binary, err := findProgram(o.terraform)
	if err != nil {
		return nil, err
	}
	providers, err := filepath.Abs(o.providers)
	if err != nil {
		return nil, err
	}
	source := filepath.Join(o.kubespray, "contrib/terraform/openstack")
	if _, err := os.Stat(source); err != nil {
		return nil, fmt.Errorf("-kubespray: %w", err)
	}
	return terraform{binary: binary, source: source, providers: providers, tuned: name == tunedName}, nil
}

func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// berth is the binary: as Ansible runs a module, or by its commands.
type berth struct {
	binary    string
	byCommand bool
}

func (b berth) prepare(ctx context.Context, dir string) (string, error) {
	return output(ctx, dir, b.binary, "--version")
}

func (b berth) command(dir string, input variables, destroy bool) ([]string, error) {
	file, verb := filepath.Join(dir, "args.json"), "apply"
	if destroy {
		input["state"], verb = "absent", "destroy"
	}
	argv := []string{b.binary, file}
	if b.byCommand {
		argv = []string{b.binary, verb, "--yes", "-f", file}
	}
	return argv, writeJSON(file, input)
}

// terraform is kubespray's Terraform: as shipped, or tuned with the newest provider and ten times the parallelism.
type terraform struct {
	binary, source, providers string
	tuned                     bool
}

var providerPin = regexp.MustCompile(`(?m)^(\s*version\s*=\s*)".*"`)

func (t terraform) prepare(ctx context.Context, dir string) (string, error) {
	if err := t.copySource(dir); err != nil {
		return "", err
	}
	if _, err := output(ctx, dir, t.binary, "init", "-no-color", "-input=false", "-plugin-dir="+t.providers); err != nil {
		return "", err
	}
	text, err := output(ctx, dir, t.binary, "version", "-json")
	if err != nil {
		return "", err
	}
	var versions struct {
		Core      string            `json:"terraform_version"`
		Providers map[string]string `json:"provider_selections"`
	}
	if err := json.Unmarshal([]byte(text), &versions); err != nil {
		return "", fmt.Errorf("reading the version of %s: %w", t.binary, err)
	}
	version := filepath.Base(t.binary) + " " + versions.Core
	for address, number := range versions.Providers {
		if filepath.Base(address) == "openstack" {
			version += ", provider " + number
		}
	}
	return version + ", " + t.parallelism(), nil
}

// copySource copies only the code: the checkout may also hold the state of somebody's real cluster.
func (t terraform) copySource(dir string) error {
	if err := os.CopyFS(filepath.Join(dir, "modules"), os.DirFS(filepath.Join(t.source, "modules"))); err != nil {
		return err
	}
	for _, name := range []string{"kubespray.tf", "variables.tf", "versions.tf"} {
		code, err := os.ReadFile(filepath.Join(t.source, name))
		if err != nil {
			return err
		}
		if t.tuned && name == "versions.tf" {
			code = providerPin.ReplaceAll(code, []byte(`$1">= 3.0"`))
		}
		if err := os.WriteFile(filepath.Join(dir, name), code, 0o600); err != nil {
			return err
		}
	}
	return os.Mkdir(filepath.Join(dir, "group_vars"), 0o700) // its provisioners write there
}

func (t terraform) command(dir string, input variables, destroy bool) ([]string, error) {
	verb := "apply"
	if destroy {
		verb = "destroy"
	}
	argv := []string{t.binary, verb, "-auto-approve", "-input=false", "-no-color", t.parallelism()}
	return argv, writeJSON(filepath.Join(dir, "terraform.tfvars.json"), input)
}

func (t terraform) parallelism() string {
	if t.tuned {
		return "-parallelism=100"
	}
	return "-parallelism=10" // Terraform's default
}

func writeJSON(file string, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o600)
}
