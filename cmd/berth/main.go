// Berth gives a kubespray cluster its OpenStack infrastructure.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"berth/internal/report"
	"berth/internal/run"
	"berth/internal/spec"

	"github.com/urfave/cli/v2"
)

var version = "0.1.0-dev"

func main() {
	ctx, interrupt := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE) // Ansible closes our pipes on Ctrl-C, while we still have the lock to release
	go func() {
		<-signals
		interrupt(errors.New("interrupted"))
	}()

	status := 0
	err := start(ctx, os.Args[1:])
	if code, ok := errors.AsType[exitCode](err); ok {
		status = int(code)
	} else if err != nil {
		fmt.Fprint(stderr, report.Error(report.Problems(err), coloured(os.Stderr)))
		status = 1
	}
	if !deliverOutput(ctx) {
		status = 1
	}
	os.Exit(status)
}

func start(ctx context.Context, words []string) error {
	app := application()
	if slices.Equal(words, []string{"--generate-bash-completion"}) {
		return app.RunContext(ctx, []string{app.Name, words[0]})
	}
	line, err := readCommandLine(app, words)
	if err != nil && line.isOn("json") {
		return printJSON(report.NewResult(&run.Outcome{}, false, err), err)
	}
	if err != nil {
		return err
	}
	app.Metadata = map[string]any{commandLineKey: line}
	return app.RunContext(ctx, append([]string{app.Name}, line.inOrder()...))
}

// An exitCode ends the program when all has been said.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

func application() *cli.App {
	app := &cli.App{
		Name: "berth", Version: version, Usage: "OpenStack infrastructure for a kubespray cluster, with no state file",
		UsageText: "berth COMMAND [options]\nberth < args.json",
		Description: `The input has the variable names of kubespray's Terraform, as JSON, as YAML or in
group_vars. The login comes from clouds.yaml (OS_CLOUD) or from an openrc file.

Examples:
   berth plan -f inventory/prod/group_vars/all
   berth apply -f cluster.yml
   berth destroy --cluster-name prod
   echo '{"cluster_name": "prod", "image": "debian-12"}' | berth`,
		Commands: commands(), Action: withoutCommand, EnableBashCompletion: true, HideHelpCommand: true,
		Flags:  append(inputFlags(), inventoryScriptFlags()...),
		Writer: stdout, ErrWriter: stderr,
		ExitErrHandler: func(*cli.Context, error) {},
	}
	for _, command := range app.Commands {
		command.HideHelpCommand = true
	}
	return app
}

// withoutCommand picks the mode by the arguments: Ansible gives a module one path, and a pipe for stdin too.
func withoutCommand(c *cli.Context) error {
	switch {
	case c.Bool("list") || c.IsSet("host"):
		return printInventory(c)
	case c.NArg() == 1:
		return module(c, func() ([]byte, error) { return spec.ReadFile(c.Args().First()) })
	case isTerminal(os.Stdin) && isTyped(c, "cluster-name"):
		return errors.New("--cluster-name needs a command, as in: berth status --cluster-name NAME")
	case isTerminal(os.Stdin):
		return cli.ShowAppHelp(c)
	}
	return module(c, func() ([]byte, error) { return spec.ReadText(os.Stdin) })
}
