package cloud

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// values are settings under their clouds.yaml names.
type values map[string]string

// get returns the first of the keys that is set.
func (v values) get(keys ...string) string {
	for _, key := range keys {
		if v[key] != "" {
			return v[key]
		}
	}
	return ""
}

func (v values) is(key string, words ...string) bool {
	return slices.Contains(words, strings.ToLower(v[key]))
}

// newNames maps settings' old names to today's.
var newNames = map[string]string{"tenant_id": "project_id", "tenant_name": "project_name", "user_name": "username", "auth_token": "token"}

// settings are a login as the openstack client would put it together: an entry of clouds.yaml, and OS_* variables.
// gophercloud's own readers reject many files that the client takes, a plain openrc among them.
type settings struct {
	values
	entry     values            // what the entry says by itself
	variables map[string]string // for each value that the environment gave, its variable
	cloud     string            // the entry's name; empty if there are only variables
	source    string            // the entry and its file, for messages
}

var (
	// projectKeys name a project.
	projectKeys = []string{"project_id", "project_name", "project_domain_id", "project_domain_name", "domain_id", "domain_name"}
	// bearerKeys choose a credential or a trust, which has a project of its own.
	bearerKeys = []string{"auth_type", "trust_id", "application_credential_id", "application_credential_name", "token"}
	// loginKeys are those whose variables apply to an entry too.
	loginKeys = slices.Concat(projectKeys, bearerKeys, []string{
		"auth_url", "username", "user_id", "user_domain_id", "user_domain_name", "password", "application_credential_secret",
		"default_domain", "default_domain_id", "default_domain_name", "identity_api_version", "system_scope", "service_provider",
		"region_name", "interface", "cacert", "cert", "key", "insecure",
	})
)

// loadSettings reads the login for a cloud and a region. Either may be empty, which leaves it to the environment.
func loadSettings(cloud, region string) (settings, error) {
	environment := readEnvironment()
	cloud = cmp.Or(cloud, environment["cloud"])
	region = cmp.Or(region, environment["region_name"])
	s := settings{values: values{}, variables: map[string]string{}}

	if cloud != "" {
		entry, source, err := loadEntry(cloud, region, environment)
		namesTheVariables := errors.Is(err, errNoEntry) && cloud == cmp.Or(environment["cloud_name"], "envvars")
		switch {
		case err == nil:
			s.values, s.entry = maps.Clone(entry), entry
			s.cloud, s.source = cloud, source
		case !namesTheVariables:
			return s, err
		}
	}
	s.applyVariables(environment)
	s.values["region_name"] = cmp.Or(region, s.entry["region_name"])

	if s.get("auth_url") != "" {
		return s, s.checkVariables()
	}
	if s.cloud == "" {
		return s, errors.New("no login is configured; set cloud (or OS_CLOUD) to an entry of clouds.yaml, or source an openrc file, which sets OS_AUTH_URL")
	}
	return s, fmt.Errorf("%s is missing (a vendor profile supplies it only through clouds-public.yaml)", s.where("auth_url"))
}

// readEnvironment returns the OS_* variables, in lower case and without the prefix.
func readEnvironment() values {
	environment := values{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		key, ours := strings.CutPrefix(name, "OS_")
		// An openrc file saved on Windows leaves a carriage return on every value.
		value = strings.TrimRight(value, "\r")
		if ours && value != "" {
			environment[strings.ToLower(key)] = value
		}
	}
	return environment
}

func (s settings) applyVariables(environment values) {
	// Variables left by another kind of login must not change the kind of this one, unless OS_AUTH_TYPE says so.
	s.values["auth_type"] = cmp.Or(s.entry["auth_type"], s.entry.method())

	for written, value := range environment {
		key := cmp.Or(newNames[written], written)
		superseded := key != written && environment[key] != ""
		if !superseded && s.takesVariable(key) {
			s.values[key] = value
			s.variables[key] = "OS_" + strings.ToUpper(written)
		}
	}

	// OS_PASSWORD is often there for another entry, one that has no password.
	sameUser := s.get("user_id", "username") == s.entry.get("user_id", "username")
	if sameUser && s.entry["password"] != "" {
		s.values["password"] = s.entry["password"]
		delete(s.variables, "password")
	}
}

func (s settings) takesVariable(key string) bool {
	if slices.Contains(loginKeys, key) {
		return true
	}
	onlyWithoutEntry := []string{"endpoint", "endpoint_type", "verify", "domain", "user_domain", "project_domain"}
	return s.cloud == "" && (slices.Contains(onlyWithoutEntry, key) || strings.HasSuffix(key, "_endpoint_override"))
}

// checkVariables refuses variables that lead away from the entry's cloud or its credential's project, as those of a
// forgotten openrc file do. checkProject does the rest, once Keystone has said what the names stand for.
func (s settings) checkVariables() error {
	if s.entry["auth_url"] != "" && s.variables["auth_url"] != "" {
		ours, _ := keystoneURL(s.inRegion(s.entry["auth_url"]))
		theirs, _ := keystoneURL(s.inRegion(s.get("auth_url")))
		if withoutCredentials(ours) != withoutCredentials(theirs) {
			return s.contradiction("another Keystone", "auth_url")
		}
	}
	if bearer := s.entry.bearer(); bearer != "" && !s.entry.namesProject() && bearer != s.bearer() {
		return s.contradiction("another credential or trust", bearerKeys...)
	}
	return nil
}

// contradiction blames the variables of these keys.
func (s settings) contradiction(what string, keys ...string) error {
	return fmt.Errorf("the environment names %s than %s does; unset %s to use the entry, or unset cloud (and OS_CLOUD) to use the variables",
		what, s.source, strings.Join(s.variablesOf(keys...), ", "))
}

func (s settings) variablesOf(keys ...string) (names []string) {
	for _, key := range keys {
		if s.variables[key] != "" {
			names = append(names, s.variables[key])
		}
	}
	return names
}

// inRegion fills in the placeholder that vendors' URLs have.
func (s settings) inRegion(text string) string {
	if s.get("region_name") == "" {
		return text
	}
	return strings.ReplaceAll(text, "{region_name}", s.get("region_name"))
}

// where names settings as the user wrote them.
func (s settings) where(keys ...string) string {
	var places, inEntry []string
	for _, key := range keys {
		if s.variables[key] != "" || s.cloud == "" {
			places = append(places, cmp.Or(s.variables[key], "OS_"+strings.ToUpper(key)))
		} else {
			inEntry = append(inEntry, key)
		}
	}
	if len(inEntry) > 0 {
		places = append(places, strings.Join(inEntry, ", ")+" in "+s.source)
	}
	return strings.Join(places, ", ")
}
