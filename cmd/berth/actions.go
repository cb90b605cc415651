package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"berth/internal/plan"
	"berth/internal/report"
	"berth/internal/run"
	"berth/internal/spec"
	"berth/internal/tfvars"

	"github.com/urfave/cli/v2"
)

// An invocation is one command's run.
type invocation struct {
	*cli.Context
	run.Options
	overrides spec.Document
	nameOnly  bool
	question  string // with %s for the cluster's name; empty if the command writes nothing
	warned    map[string]bool
}

func (i *invocation) load() (*spec.Cluster, error) {
	if i.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q; name the input with -f", i.Args().First())
	}
	document, name := spec.Document{}, i.String("cluster-name")
	if path := i.String("file"); path != "" {
		var err error
		if document, err = spec.ParseFile(path); err != nil {
			return nil, err
		}
	} else if !i.nameOnly && i.overrides["state"] == nil || name == "" {
		return nil, errors.New("name the input with -f FILE; see --help")
	}
	overrides := spec.Document{
		"cluster_name":  name,
		"remove_hosts":  strings.Join(i.StringSlice("remove-host"), ","),
		"replace_hosts": strings.Join(i.StringSlice("replace-host"), ","),
	}
	if i.Bool("delete-service-loadbalancers") {
		overrides["delete_service_loadbalancers"] = true
	}
	return spec.Load(document, i.nameOnly, overrides, i.overrides)
}

// execute runs, and prints the warnings unless they go into JSON.
func (i *invocation) execute() (*run.Outcome, error) {
	want, err := i.load()
	if err != nil {
		return &run.Outcome{}, err
	}
	if want.Absent && i.overrides["state"] == nil && i.question != "" {
		return &run.Outcome{}, errors.New("the input has state: absent; use berth destroy")
	}
	i.Progress, i.warned = progress(), map[string]bool{}
	i.Debug = slices.ContainsFunc(i.Lineage(), func(c *cli.Context) bool { return c.Bool("debug") }) // before or after the command
	if i.question != "" && !i.Bool("yes") {
		i.Confirm = func(ctx context.Context, p *plan.Plan) error {
			fmt.Fprint(os.Stderr, report.Proposal(p.Changes(), coloured(os.Stderr)))
			i.warn(append(want.Warnings, p.Warnings...))
			return ask(ctx, fmt.Sprintf(i.question, want.Name))
		}
	}
	outcome, err := run.Run(i.Context.Context, want, i.Options)
	if !i.Bool("json") {
		i.warn(outcome.Warnings)
	}
	return outcome, err
}

func (i *invocation) warn(warnings []string) {
	for _, warning := range warnings {
		if !i.warned[warning] {
			fmt.Fprint(os.Stderr, report.Warning(warning, coloured(os.Stderr)))
		}
		i.warned[warning] = true
	}
}

// finish prints the result as JSON, or else the text.
func (i *invocation) finish(outcome *run.Outcome, err error, text func(report.Result) string) error {
	result := report.NewResult(outcome, i.DryRun, err)
	switch {
	case i.Bool("json"):
		return printJSON(result, err)
	case err != nil && i.question == "":
		return err
	case err != nil:
		return errors.New(result.Message)
	}
	_, err = fmt.Print(text(result))
	return err
}

// change runs a command that writes, and ends with the cluster's table.
func (i *invocation) change(epilogue string) error {
	outcome, err := i.execute()
	return i.finish(outcome, err, func(result report.Result) string {
		return report.NewStatus(outcome.Snapshot).String() + result.Message + "\n" + epilogue
	})
}

func applyInput(c *cli.Context) error {
	return (&invocation{Context: c, question: "Make these changes to the cluster %s?"}).change("")
}

func destroy(c *cli.Context) error {
	return (&invocation{Context: c, overrides: spec.Document{"state": "absent"}, question: "Destroy the cluster %s?"}).change("")
}

func adopt(c *cli.Context) error {
	i := &invocation{Context: c, Options: run.Options{Adopt: true}, nameOnly: true, question: "Claim these for the cluster %s?"}
	return i.change(`
The cluster is Berth's now. Retire the Terraform state: move terraform.tfstate and the
inventory's "hosts" script away, and never run terraform apply or destroy on it again.
Then see what is left to do with berth plan.
`)
}

func showPlan(c *cli.Context) error {
	i := &invocation{Context: c, Options: run.Options{DryRun: true}}
	if c.Bool("destroy") {
		i.overrides = spec.Document{"state": "absent"}
	}
	outcome, err := i.execute()
	err = i.finish(outcome, err, func(report.Result) string { return report.Proposal(outcome.Planned, coloured(os.Stdout)) })
	if err == nil && c.Bool("detailed-exitcode") && len(outcome.Planned)+len(outcome.Drift) > 0 {
		return exitCode(2)
	}
	return err
}

// showStatus shows the table even where apply would be refused, which is when it is needed most.
func showStatus(c *cli.Context) error {
	i := &invocation{Context: c, Options: run.Options{DryRun: true}}
	if c.String("file") == "" {
		i.nameOnly, i.overrides = true, spec.Document{"inventory_only": true}
	}
	outcome, err := i.execute()
	if outcome.Snapshot == nil {
		return i.finish(outcome, err, nil)
	}
	status := report.NewStatus(outcome.Snapshot)
	if c.Bool("json") {
		return printJSON(struct {
			report.Result
			report.Status
		}{report.NewResult(outcome, true, err), status}, err)
	}
	fmt.Print(status)
	return i.finish(outcome, err, func(result report.Result) string {
		if len(outcome.Planned) == 0 {
			return ""
		}
		return "Apply would make changes: " + result.Message + " See berth plan.\n"
	})
}

func printInventory(c *cli.Context) error {
	i := &invocation{Context: c, Options: run.Options{DryRun: true}, nameOnly: true, overrides: spec.Document{"inventory_only": true, "state": "present"}}
	outcome, err := i.execute()
	if err != nil || c.Bool("json") {
		return i.finish(outcome, err, nil)
	}
	format := outcome.Cluster.Inventory.YAML
	if c.Bool("list") {
		format = outcome.Cluster.Inventory.Dynamic
	}
	text, err := format()
	if err == nil {
		_, err = fmt.Println(strings.TrimSpace(string(text)))
	}
	return err
}

func convert(c *cli.Context) error {
	if c.NArg() != 1 {
		return errors.New("name one file, as in: berth convert cluster.tfvars")
	}
	source, err := spec.ReadFile(c.Args().First())
	if err != nil {
		return err
	}
	groupVars, warnings, err := tfvars.Convert(c.Args().First(), source)
	for _, warning := range warnings {
		fmt.Fprint(os.Stderr, report.Warning(warning, coloured(os.Stderr)))
	}
	if err == nil {
		_, err = os.Stdout.Write(groupVars)
	}
	return err
}
