package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"berth/internal/slice"
	"berth/internal/spec"

	"github.com/agext/levenshtein"
	"github.com/urfave/cli/v2"
)

// A commandLine is what was typed, wherever it stood. Left to itself, the cli package would drop a flag that stands
// before the command, and let the last of two values win.
type commandLine struct {
	command   *cli.Command // nil if there is none
	arguments []string
	values    map[string][]string // by the flag's long name
}

// readCommandLine refuses every word that would have no effect.
func readCommandLine(app *cli.App, words []string) (*commandLine, error) {
	line := &commandLine{values: map[string][]string{}}
	if err := line.split(app, words); err != nil {
		return line, err
	}
	if len(line.arguments) > 0 {
		line.command = app.Command(line.arguments[0])
	}
	flags := append([]cli.Flag{cli.VersionFlag}, app.Flags...)
	if line.command != nil {
		line.arguments = line.arguments[1:]
		flags = line.command.Flags
	}
	if err := line.checkArguments(app); err != nil {
		return line, err
	}
	return line, line.checkFlags(append([]cli.Flag{cli.HelpFlag}, flags...))
}

// split sorts the words into flags and arguments, knowing the flags of all commands.
func (l *commandLine) split(app *cli.App, words []string) error {
	known := append([]cli.Flag{cli.HelpFlag, cli.VersionFlag}, app.Flags...)
	for _, command := range app.Commands {
		known = append(known, command.Flags...)
	}
	parser := flag.NewFlagSet(app.Name, flag.ContinueOnError)
	parser.SetOutput(io.Discard)
	var longNames []string
	for _, f := range known {
		if parser.Lookup(f.Names()[0]) == nil {
			l.define(parser, f)
			longNames = append(longNames, f.Names()[0])
		}
	}
	for {
		if err := parser.Parse(words); err != nil {
			if unknown, ok := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); ok {
				return unknownFlag(unknown, longNames)
			}
			return err
		}
		if parser.NArg() == 0 {
			return nil
		}
		l.arguments = append(l.arguments, parser.Arg(0))
		words = parser.Args()[1:]
	}
}

// unknownFlag suggests a flag only for a slip. The nearest to --dry-run is --debug, which is no substitute.
func unknownFlag(name string, known []string) error {
	nearest := spec.Nearest(name, known)
	if levenshtein.Distance(name, nearest, nil) <= 2 {
		return fmt.Errorf("there is no flag %q; the nearest is --%s (see berth --help)", name, nearest)
	}
	return fmt.Errorf("there is no flag %q; see berth --help", name)
}

// define has the parser keep every value of a flag, under any of its names.
func (l *commandLine) define(parser *flag.FlagSet, f cli.Flag) {
	long := f.Names()[0]
	keep := func(value string) error {
		l.values[long] = append(l.values[long], value)
		return nil
	}
	keepSwitch := func(value string) error {
		on, err := strconv.ParseBool(value)
		if err != nil {
			return errors.New("it must be true or false")
		}
		return keep(strconv.FormatBool(on))
	}
	for _, name := range f.Names() {
		if _, isSwitch := f.(*cli.BoolFlag); isSwitch {
			parser.BoolFunc(name, "", keepSwitch)
		} else {
			parser.Func(name, "", keep)
		}
	}
}

func (l *commandLine) checkArguments(app *cli.App) error {
	switch {
	case len(l.arguments) == 0:
		return nil
	case l.command != nil && l.command.Args: // it counts them itself
		return nil
	case l.command != nil || l.isInventoryScript() || l.has("version"):
		return fmt.Errorf("unexpected argument %q; name the input with -f, or the cluster with --cluster-name", l.arguments[0])
	}
	// Without a command, the one argument is a file of the module's arguments.
	first := l.arguments[0]
	_, err := os.Stat(first)
	switch {
	case err == nil && len(l.arguments) > 1:
		return fmt.Errorf("unexpected argument %q after the file %s; a command comes first, as in: berth plan -f FILE", l.arguments[1], first)
	case err == nil || strings.ContainsAny(first, "./"):
		return err
	}
	var commands []string
	for _, command := range app.Commands {
		commands = append(commands, command.Name)
	}
	return fmt.Errorf("%q is not a command; the nearest is %s (see berth --help)", first, spec.Nearest(first, commands))
}

func (l *commandLine) checkFlags(taken []cli.Flag) error {
	for _, name := range slices.Sorted(maps.Keys(l.values)) {
		at := slices.IndexFunc(taken, func(f cli.Flag) bool { return f.Names()[0] == name })
		switch {
		case at < 0 && l.command == nil:
			return fmt.Errorf("--%s needs a command; see berth --help", name)
		case at < 0:
			return fmt.Errorf("berth %s does not take --%s; see berth %[1]s --help", l.command.Name, name)
		}
		_, isList := taken[at].(*cli.StringSliceFlag)
		if err := checkValues(name, l.values[name], isList); err != nil {
			return err
		}
	}
	formats := slice.Filter([]string{"json", "list"}, l.isOn)
	if l.has("host") {
		formats = append(formats, "host")
	}
	if len(formats) > 1 {
		return fmt.Errorf("--%s and --%s ask for different output; remove one", formats[0], formats[1])
	}
	if l.isModule() && l.has("file") {
		return errors.New("--file needs a command, as in: berth plan -f FILE")
	}
	return nil
}

func checkValues(name string, values []string, isList bool) error {
	for _, value := range values {
		switch {
		case strings.Trim(value, ", \t\r\n") == "": // as from a shell variable that is not set
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		case strings.HasPrefix(value, "-"):
			return fmt.Errorf("--%s needs a value, but is followed by %q", name, value)
		case !isList && value != values[0]:
			return fmt.Errorf("--%s is given twice, as %q and as %q; remove one", name, values[0], value)
		}
	}
	return nil
}

func (l *commandLine) has(name string) bool { return len(l.values[name]) > 0 }

func (l *commandLine) isOn(name string) bool { return slices.Contains(l.values[name], "true") }

func (l *commandLine) isInventoryScript() bool { return l.isOn("list") || l.has("host") }

func (l *commandLine) isModule() bool { return l.command == nil && !l.isInventoryScript() }

// inOrder gives the words as the cli package needs them: the command, its flags, its arguments.
func (l *commandLine) inOrder() (words []string) {
	if l.command != nil {
		words = append(words, l.command.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(l.values)) {
		for _, value := range l.values[name] {
			words = append(words, "--"+name+"="+value)
		}
	}
	return append(append(words, "--"), l.arguments...)
}

// isTyped tells a flag on the command line from one that has its value from the environment.
func isTyped(c *cli.Context, name string) bool {
	return c.App.Metadata[commandLineKey].(*commandLine).has(name)
}

const commandLineKey = "command line"
