package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"berth/internal/apply"
)

// Progress prints a line for each step as it ends. On a terminal it also keeps, below those, what is being waited for.
type Progress struct {
	Out      io.Writer
	Width    func() int // the terminal's; nil for plain lines
	Coloured bool

	mutex       sync.Mutex
	running     []started
	done, total int
	drawn       int // lines of the live part that are on the screen
	ticker      *time.Timer
}

type started struct {
	step *apply.Step
	at   time.Time
}

// Planned announces the steps that are about to run.
func (p *Progress) Planned(steps []*apply.Step) {
	p.update(func() string {
		p.total += len(steps)
		return ""
	})
}

// Note prints a line of its own.
func (p *Progress) Note(text string) { p.update(func() string { return text }) }

// Started implements apply.Watcher.
func (p *Progress) Started(step *apply.Step) {
	p.update(func() string {
		if p.running = append(p.running, started{step, time.Now()}); p.Width == nil && step.Verb == apply.Wait {
			return "waiting for " + step.Subject
		}
		return ""
	})
}

// Finished implements apply.Watcher.
func (p *Progress) Finished(step *apply.Step, err error) {
	p.update(func() string {
		i := slices.IndexFunc(p.running, func(s started) bool { return s.step == step })
		took := faint.paint(fmt.Sprintf("(%.1f s)", time.Since(p.running[i].at).Seconds()), p.Coloured)
		p.running = slices.Delete(p.running, i, i+1)
		if err != nil {
			return fmt.Sprintf("%s %s %s", red.paint("could not", p.Coloured), step, took)
		}
		p.done++
		past := map[apply.Verb]string{apply.Create: "created", apply.Update: "updated", apply.Delete: "deleted", apply.Wait: "ready:"}[step.Verb]
		return fmt.Sprintf("%s %s %s", green.paint(past, p.Coloured), step.Subject, took)
	})
}

// update makes a change, prints the line that it returns, and redraws the live part in the same write.
func (p *Progress) update(change func() string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var text strings.Builder
	if p.drawn > 0 {
		fmt.Fprintf(&text, "\x1b[%dA\r\x1b[J", p.drawn)
	}
	if line := change(); line != "" {
		text.WriteString(line + "\n")
	}
	if p.drawn = 0; p.Width != nil && len(p.running) > 0 {
		for _, line := range p.live() {
			fmt.Fprintf(&text, "%.*s\n", max(p.Width()-1, 1), line) // a wrapped line would spoil the count
			p.drawn++
		}
		if p.ticker == nil {
			p.ticker = time.AfterFunc(time.Second, func() { p.Note("") })
		}
		p.ticker.Reset(time.Second / 2)
	}
	if text.Len() > 0 {
		_, _ = io.WriteString(p.Out, text.String()) // progress is not worth failing for
	}
}

func (p *Progress) live() []string {
	const most = 8
	lines := []string{"", fmt.Sprintf("%d of %d steps done", p.done, p.total)}
	for _, s := range p.running[:min(len(p.running), most)] {
		doing := map[apply.Verb]string{apply.Create: "creating", apply.Update: "updating", apply.Delete: "deleting", apply.Wait: "waiting for"}[s.step.Verb]
		lines = append(lines, fmt.Sprintf("%4.0f s  %s %s", time.Since(s.at).Seconds(), doing, s.step.Subject))
	}
	if len(p.running) > most {
		lines = append(lines, fmt.Sprintf("        and %d more", len(p.running)-most))
	}
	return lines
}
