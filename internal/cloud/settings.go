package cloud

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"berth/internal/spec"

	"go.yaml.in/yaml/v3"
)

// settings are a login's values under their clouds.yaml names, with those of the auth section among the rest.
// gophercloud's own readers reject many files that the openstack client takes, a plain openrc among them.
type settings struct {
	values  map[string]string
	regions []string
	cloud   string // the clouds.yaml entry; empty for OS_* variables
	source  string // that entry and its file, for messages
}

// get returns the first of the keys that is set.
func (s settings) get(keys ...string) string {
	for _, key := range keys {
		if s.values[key] != "" {
			return s.values[key]
		}
	}
	return ""
}

func (s settings) is(key string, words ...string) bool {
	return slices.Contains(words, strings.ToLower(s.values[key]))
}

// where names settings as the user wrote them.
func (s settings) where(keys ...string) string {
	if s.source != "" {
		return strings.Join(keys, ", ") + " in " + s.source
	}
	return "OS_" + strings.ToUpper(strings.Join(keys, ", OS_"))
}

func loadSettings(cloud string) (settings, error) {
	environment := map[string]string{}
	for _, pair := range os.Environ() {
		key, value, _ := strings.Cut(pair, "=")
		// An openrc file saved on Windows leaves a carriage return on every value.
		if key, ok := strings.CutPrefix(key, "OS_"); ok && strings.TrimRight(value, "\r") != "" {
			environment[strings.ToLower(key)] = strings.TrimRight(value, "\r")
		}
	}
	if cloud = cmp.Or(cloud, environment["cloud"]); cloud == "" {
		if environment["auth_url"] == "" {
			return settings{}, fmt.Errorf("no login is configured; set cloud (or OS_CLOUD) to an entry of clouds.yaml, or source an openrc file, which sets OS_AUTH_URL")
		}
		return settings{values: environment}, nil
	}
	s, err := loadCloudEntry(cloud, environment)
	if err != nil {
		return s, err
	}
	s.values["password"] = cmp.Or(s.values["password"], environment["password"])
	for _, key := range []string{"region_name", "interface", "cacert", "cert", "key", "insecure"} {
		s.values[key] = cmp.Or(environment[key], s.values[key])
	}
	return s, nil
}

func loadCloudEntry(cloud string, environment map[string]string) (settings, error) {
	folders := []string{".", filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), os.Getenv("HOME")+"/.config"), "openstack"),
		os.Getenv("HOME") + "/.config/openstack", "/etc/openstack"}
	if file := environment["client_config_file"]; file != "" {
		folders = append([]string{filepath.Dir(file)}, folders...)
	}
	path, clouds, err := readConfig(environment["client_config_file"], "clouds", "clouds", folders)
	if err != nil {
		return settings{}, err
	}
	_, secrets, err := readConfig(environment["client_secure_file"], "secure", "clouds", folders)
	if err != nil {
		return settings{}, err
	}
	if clouds[cloud] == nil && secrets[cloud] == nil {
		if path == "" {
			return settings{}, fmt.Errorf("cloud is %q, but there is no clouds.yaml here, in ~/.config/openstack or in /etc/openstack; put it there, or set OS_CLIENT_CONFIG_FILE", cloud)
		}
		return settings{}, fmt.Errorf("cloud is %q, but %s has only: %s", cloud, path, strings.Join(slices.Sorted(maps.Keys(clouds)), ", "))
	}
	s := settings{values: map[string]string{}, cloud: cloud, source: fmt.Sprintf("cloud %q of %s", cloud, cmp.Or(path, "secure.yaml"))}
	profile := cmp.Or(clouds[cloud]["profile"].Value, clouds[cloud]["cloud"].Value)
	if profile != "" {
		_, profiles, err := readConfig("", "clouds-public", "public-clouds", folders)
		if err != nil {
			return s, err
		}
		s.merge(profiles[profile])
	}
	s.merge(clouds[cloud])
	s.merge(secrets[cloud])
	if s.get("auth_url") == "" {
		return s, fmt.Errorf("%s is missing (a vendor profile supplies it only through clouds-public.yaml)", s.where("auth_url"))
	}
	return s, nil
}

// An entry keeps YAML nodes, so that a password such as 0123 stays as typed.
type entry map[string]yaml.Node

func (s *settings) merge(e entry) {
	for key, node := range e {
		var text string
		if node.Decode(&text) == nil && text != "" {
			s.values[strings.ReplaceAll(key, "-", "_")] = text
		}
	}
	var auth entry
	if node := e["auth"]; node.Decode(&auth) == nil && auth != nil {
		s.merge(auth)
	}
	for _, region := range e["regions"].Content {
		var detailed struct{ Name string }
		_ = region.Decode(&detailed) // a region is a bare name or a mapping
		s.regions = append(s.regions, cmp.Or(detailed.Name, region.Value))
	}
}

var lineNumber = regexp.MustCompile(`line \d+`)

// readConfig reads the chosen file, or else the first of that name in the folders. There need not be one.
func readConfig(chosen, name, section string, folders []string) (string, map[string]entry, error) {
	for _, folder := range folders {
		for _, ending := range []string{".yaml", ".yml", ".json"} {
			if _, err := os.Stat(filepath.Join(folder, name+ending)); chosen == "" && err == nil {
				chosen = filepath.Join(folder, name+ending)
			}
		}
	}
	if chosen == "" {
		return "", nil, nil
	}
	raw, err := os.ReadFile(spec.ExpandHome(chosen))
	if err != nil {
		return "", nil, fmt.Errorf("reading the login: %w", err)
	}
	var sections entry
	var entries map[string]entry
	if err = yaml.Unmarshal(raw, &sections); err == nil {
		node := sections[section]
		err = node.Decode(&entries)
	}
	if err != nil { // the parser's own text can quote a password
		return "", nil, fmt.Errorf("%s is not valid YAML (%s); check its indentation, and quote values with special characters",
			chosen, cmp.Or(lineNumber.FindString(err.Error()), "line unknown"))
	}
	return chosen, entries, nil
}
