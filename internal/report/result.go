// Package report turns a run into what people and Ansible read.
package report

import (
	"errors"
	"fmt"
	"strings"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/inventory"
	"berth/internal/plan"
	"berth/internal/run"
	"berth/internal/slice"

	"github.com/hashicorp/go-multierror"
)

// A Result is the JSON that a run prints, in Ansible's terms.
type Result struct {
	Changed  bool              `json:"changed"`
	Failed   bool              `json:"failed"`
	Message  string            `json:"msg"`
	Warnings []string          `json:"warnings"`
	Scope    *cloud.Scope      `json:"scope,omitempty"`
	Diff     map[string]string `json:"diff,omitempty"`
	Drift    []plan.Drift      `json:"drift,omitempty"`
	*inventory.Cluster
}

// NewResult sums up a run.
func NewResult(o *run.Outcome, dryRun bool, err error) Result {
	changes := o.Done
	if dryRun {
		changes = o.Planned
	}
	r := Result{
		Changed:  len(changes) > 0 || o.Attempted,
		Failed:   err != nil,
		Warnings: append([]string{}, o.Warnings...),
		Scope:    o.Scope,
		Drift:    o.Drift,
		Cluster:  o.Cluster,
	}
	r.Message = Summary(changes, dryRun) + " " + Heading(o)
	if err != nil { // Ansible shows no diff after a failure, so the message must say how far it got
		r.Message = Problems(err) + progressSoFar(o) + "\n" + Heading(o)
	}
	r.Message = strings.TrimSpace(r.Message)
	if err == nil && o.Missing != "" { // Ansible shows a task's warnings, but its message only if it fails
		r.Warnings = append(r.Warnings, o.Missing)
	}
	if err == nil && len(changes) > 0 {
		r.Diff = map[string]string{"prepared": Heading(o) + Plan(changes, false)}
	}
	return r
}

// Heading is a line that says what a run acts on. It is empty if the run did not get as far as logging in.
func Heading(o *run.Outcome) string {
	switch {
	case o.Scope == nil:
		return ""
	case o.Missing != "":
		return strings.ToUpper(o.Missing[:1]) + o.Missing[1:] + ".\n"
	}
	return fmt.Sprintf("Cluster %s in %s.\n", o.Name, o.Scope)
}

// Problems lists everything in an error, each on a line.
func Problems(err error) string {
	const most = 100
	several, ok := errors.AsType[*multierror.Error](err)
	if !ok {
		return err.Error()
	}
	if several.Len() == 1 {
		return several.Errors[0].Error()
	}
	text := fmt.Sprintf("%d problems:", several.Len())
	for _, problem := range several.Errors[:min(several.Len(), most)] {
		text += "\n  - " + problem.Error()
	}
	if several.Len() > most {
		text += "\n  - and more"
	}
	return text
}

func progressSoFar(o *run.Outcome) string {
	if !o.Attempted {
		return "\nNothing was changed."
	}
	list := func(title string, steps []*apply.Step) string {
		const most = 60
		if len(steps) == 0 {
			return "\n" + title + ": nothing."
		}
		text := "\n" + title + ": " + strings.Join(slice.Map(steps[:min(len(steps), most)], (*apply.Step).String), "; ")
		if len(steps) > most {
			text += fmt.Sprintf("; and %d more", len(steps)-most)
		}
		return text + "."
	}
	text := list("Done", o.Done)
	if len(o.Unfinished) > 0 {
		text += list("Begun, and perhaps partly done", o.Unfinished)
	}
	return text + list("Not done", o.Undone) + "\nRun again to continue."
}

// Summary counts the changes.
func Summary(changes []*apply.Step, planned bool) string {
	if len(changes) == 0 {
		return "No changes."
	}
	count := map[apply.Verb]int{}
	for _, step := range changes {
		count[step.Verb]++
	}
	format := "%d created, %d updated, %d deleted."
	if planned {
		format = "%d to create, %d to update, %d to delete."
	}
	return fmt.Sprintf(format, count[apply.Create], count[apply.Update], count[apply.Delete])
}

// A colour is an ANSI code.
type colour int

const (
	faint  colour = 2
	red    colour = 31
	green  colour = 32
	yellow colour = 33
)

func (c colour) paint(text string, enabled bool) string {
	if !enabled || text == "" {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", c, text)
}

// Plan gives a line for each change.
func Plan(changes []*apply.Step, coloured bool) string {
	signs := map[apply.Verb]string{apply.Create: green.paint("+", coloured), apply.Update: yellow.paint("~", coloured), apply.Delete: red.paint("-", coloured)}
	var text strings.Builder
	for _, step := range changes {
		text.WriteString(signs[step.Verb] + " " + step.Subject)
		if step.Detail != "" {
			text.WriteString(faint.paint(": "+step.Detail, coloured))
		}
		text.WriteString("\n")
	}
	return text.String()
}

// Proposal is a run's plan, with what it acts on and its totals.
func Proposal(o *run.Outcome, coloured bool) string {
	return Heading(o) + Plan(o.Planned, coloured) + Summary(o.Planned, true) + "\n"
}

// Warning is a line for a terminal.
func Warning(text string, coloured bool) string {
	return yellow.paint("Warning:", coloured) + " " + text + "\n"
}

// Error is a message for a terminal.
func Error(text string, coloured bool) string {
	return red.paint("Error:", coloured) + " " + text + "\n"
}
