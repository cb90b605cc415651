package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"berth/internal/inventory"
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
	question  string // with %s for the cluster and its scope; empty if the command writes nothing
	warned    map[string]bool
}

func (i *invocation) load() (*spec.Cluster, error) {
	document := spec.Document{}
	name := strings.TrimSpace(i.String("cluster-name"))
	nameIsEnough := i.nameOnly || i.overrides["state"] != nil
	if i.InputPath == "" && (!nameIsEnough || name == "") {
		return nil, errors.New("name the input with -f FILE; see --help")
	}
	if i.InputPath != "" {
		var err error
		document, err = interruptibly(i.Context.Context, func() (spec.Document, error) { return spec.ParseFile(i.InputPath) })
		if err != nil {
			return nil, err
		}
	}
	overrides := spec.Document{
		"cluster_name":  name,
		"remove_hosts":  strings.Join(i.StringSlice("remove-host"), ","),
		"replace_hosts": strings.Join(i.StringSlice("replace-host"), ","),
	}
	if i.IsSet("delete-service-loadbalancers") {
		overrides["delete_service_loadbalancers"] = i.Bool("delete-service-loadbalancers")
	}
	want, err := spec.Load(document, i.nameOnly, overrides, i.overrides)
	if err != nil {
		return nil, err
	}
	return want, i.refuseContradictions(want)
}

// refuseContradictions finds what the command would have to ignore, in its flags or in its input.
func (i *invocation) refuseContradictions(want *spec.Cluster) error {
	writes := !i.DryRun
	targetIsTyped := isTyped(i.Context, "file") || isTyped(i.Context, "cluster-name")
	switch {
	case writes && want.Absent && i.overrides["state"] == nil:
		return errors.New("the input has state: absent; use berth destroy")
	case want.InventoryOnly && (i.Adopt || i.IsSet("replace-host")):
		return errors.New("the input has inventory_only: true, so nothing would be changed; remove it")
	case !want.Absent && i.IsSet("delete-service-loadbalancers"):
		return errors.New("--delete-service-loadbalancers is for a destroy; add --destroy")
	case writes && !targetIsTyped && stdinHoldsJSON(i.Context.Context):
		return fmt.Errorf("stdin holds JSON, which berth %s does not read, and the environment names the cluster %s; "+
			"name the input with -f, or leave the command out", i.Command.Name, want.Name)
	}
	return nil
}

// execute runs, and prints the warnings unless they go into JSON.
func (i *invocation) execute() (*run.Outcome, error) {
	i.InputPath = i.String("file")
	want, err := i.load()
	if err != nil {
		return &run.Outcome{}, err
	}
	i.Progress = progress()
	i.warned = map[string]bool{}
	i.Debug = i.Bool("debug")
	if i.question != "" && !i.Bool("yes") {
		i.Confirm = func(ctx context.Context, soFar *run.Outcome) error {
			fmt.Fprint(stderr, report.Proposal(soFar, coloured(os.Stderr)))
			i.warn(soFar.Warnings)
			return ask(ctx, fmt.Sprintf(i.question, want.Name+" in "+soFar.Scope.String()))
		}
	}
	limitOutput(want.Timeout)
	outcome, err := run.Run(i.Context.Context, want, i.Options)
	if !i.Bool("json") {
		i.warn(outcome.Warnings)
	}
	return outcome, err
}

func (i *invocation) warn(warnings []string) {
	for _, warning := range warnings {
		if !i.warned[warning] {
			fmt.Fprint(stderr, report.Warning(warning, coloured(os.Stderr)))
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
		return errors.New(strings.TrimSpace(report.Problems(err) + "\n" + report.Heading(outcome)))
	case err != nil:
		return errors.New(result.Message)
	}
	fmt.Fprint(stdout, text(result))
	return nil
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
	err = i.finish(outcome, err, func(report.Result) string { return report.Proposal(outcome, coloured(os.Stdout)) })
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
	} else {
		i.ExpectCluster = true
	}
	outcome, err := i.execute()
	if outcome.Snapshot == nil {
		return i.finish(outcome, err, nil)
	}
	if errors.Is(err, inventory.ErrNeedsInput) { // the status does not
		err = nil
	}
	status := report.NewStatus(outcome.Snapshot)
	if c.Bool("json") {
		return printJSON(struct {
			report.Result
			report.Status
		}{report.NewResult(outcome, true, err), status}, err)
	}
	fmt.Fprint(stdout, report.Heading(outcome)+status.String())
	if err == nil && len(outcome.Planned) > 0 {
		fmt.Fprintf(stdout, "Apply would make changes: %s See berth plan.\n", report.Summary(outcome.Planned, true))
	}
	return err
}

func printInventory(c *cli.Context) error {
	i := &invocation{Context: c, Options: run.Options{DryRun: true}, nameOnly: true, overrides: spec.Document{"inventory_only": true, "state": "present"}}
	outcome, err := i.execute()
	if err != nil || c.Bool("json") {
		return i.finish(outcome, err, nil)
	}
	var text []byte
	switch hosts := outcome.Cluster.Inventory; {
	case c.Bool("list"):
		text, err = hosts.Dynamic()
	case c.IsSet("host"):
		text, err = hosts.HostVariables(c.String("host"))
	default:
		text, err = hosts.YAML(*outcome.Scope)
	}
	return i.finish(outcome, err, func(report.Result) string { return strings.TrimSpace(string(text)) + "\n" })
}

func convert(c *cli.Context) error {
	if c.NArg() != 1 {
		return errors.New("name one file, as in: berth convert cluster.tfvars")
	}
	source, err := interruptibly(c.Context, func() ([]byte, error) { return spec.ReadFile(c.Args().First()) })
	if err != nil {
		return err
	}
	groupVars, warnings, err := tfvars.Convert(c.Args().First(), source)
	for _, warning := range warnings {
		fmt.Fprint(stderr, report.Warning(warning, coloured(os.Stderr)))
	}
	if err == nil {
		_, err = stdout.Write(groupVars)
	}
	return err
}
