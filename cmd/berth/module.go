package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"berth/internal/report"
	"berth/internal/run"
	"berth/internal/spec"

	"github.com/urfave/cli/v2"
)

// module speaks Ansible's protocol: one JSON object in, and whatever happens, one out.
func module(c *cli.Context, read func() ([]byte, error)) error {
	options := run.Options{Progress: progress(), Debug: c.Bool("debug")}
	outcome := &run.Outcome{}
	want, err := readArguments(c, read, &options.DryRun)
	if err == nil {
		limitOutput(want.Timeout)
		outcome, err = run.Run(c.Context, want, options)
	}
	return printJSON(report.NewResult(outcome, options.DryRun, err), err)
}

func readArguments(c *cli.Context, read func() ([]byte, error), checkMode *bool) (*spec.Cluster, error) {
	text, err := interruptibly(c.Context, read)
	if err != nil {
		return nil, err
	}
	if len(text) == 0 {
		return nil, errors.New("the input is empty; give JSON on stdin, or see berth --help")
	}
	document, err := spec.ParseJSON(text)
	if err != nil {
		return nil, err
	}
	if *checkMode, err = document.Flag("_ansible_check_mode"); err != nil {
		return nil, err
	}
	name := strings.TrimSpace(c.String("cluster-name"))
	if isTyped(c, "cluster-name") {
		return spec.Load(document, false, spec.Document{"cluster_name": name})
	}
	// A name in the environment was not typed for this run, so it may stop the run but never aim it.
	want, err := spec.Load(document, false)
	if err == nil && name != "" && name != want.Name {
		return nil, fmt.Errorf("the input is for the cluster %q, but BERTH_CLUSTER_NAME is %q; unset it", want.Name, name)
	}
	return want, err
}

// printJSON prints a result, which holds the failure if there was one.
func printJSON(result any, failure error) error {
	encoder := json.NewEncoder(stdout)
	encoder.SetEscapeHTML(false)
	if isTerminal(os.Stdout) {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(result); err != nil || failure == nil {
		return err
	}
	return exitCode(1)
}
