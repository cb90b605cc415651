package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"

	"berth/internal/report"
	"berth/internal/run"
	"berth/internal/spec"

	"github.com/urfave/cli/v2"
)

// module speaks Ansible's protocol: one JSON object in, and whatever happens, one out.
func module(c *cli.Context, source io.Reader) error {
	options := run.Options{Progress: progress(), Debug: c.Bool("debug")}
	outcome := &run.Outcome{}
	want, err := readArguments(c, source, &options.DryRun)
	if err == nil {
		outcome, err = run.Run(c.Context, want, options)
	}
	return printJSON(report.NewResult(outcome, options.DryRun, err), err)
}

func readArguments(c *cli.Context, source io.Reader, checkMode *bool) (*spec.Cluster, error) {
	text, err := interruptibly(c.Context, func() ([]byte, error) { return spec.ReadText(source) })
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
	return spec.Load(document, false)
}

// printJSON prints a result, which holds the failure if there was one.
func printJSON(result any, failure error) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	if isTerminal(os.Stdout) {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(result); err != nil || failure == nil {
		return err
	}
	return exitCode(1)
}
