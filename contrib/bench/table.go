package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A sample is one verified measurement.
type sample struct {
	cluster, phase, contender string
	usage
	requests int
}

func (s sample) String() string {
	return fmt.Sprintf("%-8s %-26s %-13s %8.2f s %6d requests %5.0f MB %7.2f s of CPU",
		s.contender, s.cluster, s.phase, s.Seconds, s.requests, s.PeakMB, s.CPUSeconds)
}

// table gives the medians in Markdown: a row for each cluster and phase, a column for each contender.
func table(samples []sample) string {
	type row struct{ cluster, phase string }
	var rows []row
	cells := map[row]map[string][]sample{}
	for _, s := range samples {
		r := row{s.cluster, s.phase}
		if cells[r] == nil {
			rows, cells[r] = append(rows, r), map[string][]sample{}
		}
		cells[r][s.contender] = append(cells[r][s.contender], s)
	}
	columns := slices.DeleteFunc(slices.Clone(allContenders), func(name string) bool {
		return !slices.ContainsFunc(samples, func(s sample) bool { return s.contender == name })
	})
	compared := slices.Contains(columns, berthName) && slices.ContainsFunc(columns, isPeer)

	var out strings.Builder
	header := append([]string{"Cluster", "Phase"}, columns...)
	header = append(header, "Runs")
	if compared {
		header = append(header, "Faster", "Fewer requests", "Less memory")
	}
	out.WriteString("| " + strings.Join(header, " | ") + " |\n|" + strings.Repeat("---|", len(header)) + "\n")
	for _, r := range rows {
		line := []string{r.cluster, r.phase}
		var runs []string
		for _, name := range columns {
			line = append(line, cell(cells[r][name]))
			runs = append(runs, fmt.Sprint(len(cells[r][name])))
		}
		line = append(line, strings.Join(runs, ", "))
		if compared {
			line = append(line, ratio(cells[r], seconds), ratio(cells[r], requests), ratio(cells[r], megabytes))
		}
		out.WriteString("| " + strings.Join(line, " | ") + " |\n")
	}
	out.WriteString("\nEach cell has the medians of wall time, requests and the largest process's peak memory.\n")
	if compared {
		out.WriteString("Each ratio is the peer's better figure divided by Berth's.\n")
	}
	return out.String()
}

func seconds(s sample) float64   { return s.Seconds }
func requests(s sample) float64  { return float64(s.requests) }
func megabytes(s sample) float64 { return s.PeakMB }

func cell(samples []sample) string {
	if len(samples) == 0 {
		return ""
	}
	wall, decimals := median(samples, seconds), 1
	if wall < 10 {
		decimals = 2
	}
	return fmt.Sprintf("%.*f s, %.0f req, %.0f MB", decimals, wall, median(samples, requests), median(samples, megabytes))
}

func ratio(byContender map[string][]sample, figure func(sample) float64) string {
	best := math.Inf(1)
	for name, samples := range byContender {
		if isPeer(name) {
			best = min(best, median(samples, figure))
		}
	}
	if len(byContender[berthName]) == 0 || math.IsInf(best, 1) {
		return ""
	}
	return fmt.Sprintf("%.2fx", best/median(byContender[berthName], figure))
}

func median(samples []sample, figure func(sample) float64) float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = figure(s)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func label(size, variant string) string {
	if variant == plain {
		return size
	}
	return size + ", " + variant
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
