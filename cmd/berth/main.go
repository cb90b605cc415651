// Berth gives a kubespray cluster its OpenStack infrastructure.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"berth/internal/report"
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

	err := application().RunContext(ctx, os.Args)
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	} else if err != nil {
		fmt.Fprint(os.Stderr, report.Error(report.Problems(err), coloured(os.Stderr)))
		os.Exit(1)
	}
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
		Commands: commands(), Action: withoutCommand, Suggest: true, EnableBashCompletion: true, HideHelpCommand: true,
		Flags:          append(hidden(inputFlags()), &cli.BoolFlag{Name: "list", Usage: "act as a dynamic inventory, for the cluster in BERTH_FILE or BERTH_CLUSTER_NAME"}),
		ExitErrHandler: func(*cli.Context, error) {},
	}
	for _, command := range app.Commands {
		command.HideHelpCommand = true
	}
	return app
}

// withoutCommand picks the mode by the arguments: Ansible gives a module one path, and a pipe for stdin too.
func withoutCommand(c *cli.Context) error {
	path := c.Args().First()
	switch file, err := os.Open(path); { //nolint:gosec // the user's own input
	case c.Bool("list"):
		return printInventory(c)
	case c.NArg() == 0 && isTerminal(os.Stdin):
		return cli.ShowAppHelp(c)
	case c.NArg() == 0:
		return module(c, os.Stdin)
	case c.NArg() == 1 && err == nil:
		return module(c, file)
	case strings.ContainsAny(path, "./") && err != nil:
		return err
	}
	return fmt.Errorf("%q is not a command; the nearest is %s (see berth --help)", path, spec.Nearest(path, names(c.App.Commands)))
}

func names(commands []*cli.Command) (all []string) {
	for _, command := range commands {
		all = append(all, command.Name)
	}
	return all
}
