package cloud

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"berth/internal/spec"
)

// This file stores in notes what the inventory takes from kubespray's variables, so that it still needs only the cloud.
// A cluster that leaves those variables alone has no such note.

var settingPattern = regexp.MustCompile(`^berth:setting (api_port|certificate|certificate\.\d+)=(\S+)$`)

const (
	longestStoredName = 200

	// The values of the setting "certificate".
	namesStored   = "stored"
	namesUnstored = "unstored" // some are templates, which must never come from the cloud, or are too long for a note
)

// IsSetting tells a note that SettingLines has given.
func (n Note) IsSetting() bool { return settingPattern.MatchString(n.Text()) }

// SettingLines returns the lines of the notes for an input.
func SettingLines(want *spec.Cluster) (lines []string) {
	add := func(key string, value any) { lines = append(lines, fmt.Sprintf("berth:setting %s=%v", key, value)) }
	if want.APIPort != 0 && want.APIPort != spec.DefaultAPIPort {
		add("api_port", want.APIPort)
	}
	own := want.CertificateNames
	tooLong := slices.ContainsFunc(own.Names, func(name string) bool { return len(name) > longestStoredName })
	switch {
	case len(own.Templates) > 0 || own.ListTemplate != "" || tooLong:
		add("certificate", namesUnstored)
	case own.Given:
		add("certificate", namesStored)
		for i, name := range own.Names {
			add(fmt.Sprint("certificate.", i+1), name)
		}
	}
	return lines
}

// Settings are what the notes say.
type Settings struct {
	APIPort          int // 0 for the default
	CertificateNames spec.CertificateNames
	NamesUnstored    bool // the user has names for the certificate, and only the input can tell them
}

// Settings reads the notes. Of two for one key, the newer counts.
func (s *Snapshot) Settings() Settings {
	values := map[string]string{}
	for _, note := range s.Notes {
		if found := settingPattern.FindStringSubmatch(note.Text()); found != nil {
			values[found[1]] = found[2]
		}
	}
	settings := Settings{APIPort: storedNumber(values["api_port"]), NamesUnstored: values["certificate"] == namesUnstored}
	settings.CertificateNames.Given = values["certificate"] == namesStored
	delete(values, "api_port")
	delete(values, "certificate")
	for _, key := range slices.SortedFunc(maps.Keys(values), spec.NaturalOrder) {
		settings.CertificateNames.Names = append(settings.CertificateNames.Names, values[key])
	}
	return settings
}
