// Package report turns a run into what people and Ansible read.
package report

import (
	"errors"
	"fmt"
	"strings"

	"berth/internal/apply"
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
		Changed: len(changes) > 0 || o.Attempted, Failed: err != nil, Message: summary(changes, dryRun),
		Warnings: append([]string{}, o.Warnings...), Drift: o.Drift, Cluster: o.Cluster,
	}
	if err != nil { // Ansible shows no diff after a failure, so the message must say how far it got
		r.Message = Problems(err) + progressSoFar(o)
	} else if len(changes) > 0 {
		r.Diff = map[string]string{"prepared": Plan(changes, false)}
	}
	return r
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
	return list("Done", o.Done) + list("Not done", o.Undone) + "\nRun again to continue."
}

func summary(changes []*apply.Step, planned bool) string {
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

// Proposal is a plan with its totals.
func Proposal(changes []*apply.Step, coloured bool) string {
	return Plan(changes, coloured) + summary(changes, true) + "\n"
}

// Warning is a line for a terminal.
func Warning(text string, coloured bool) string {
	return yellow.paint("Warning:", coloured) + " " + text + "\n"
}

// Error is a message for a terminal.
func Error(text string, coloured bool) string {
	return red.paint("Error:", coloured) + " " + text + "\n"
}
