package cloud

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
)

// The ways to log in, as auth_type names them without its "v3".
const (
	byPassword   = "password"
	byCredential = "applicationcredential"
	byToken      = "token"
)

var secretKeys = []string{"password", "application_credential_secret", "token", "auth_token"}

// method is auth_type, or else goes by the secret. A password comes first, as it does for the openstack client.
func (v values) method() string {
	switch {
	case v["auth_type"] != "":
		return strings.TrimPrefix(strings.ToLower(v["auth_type"]), "v3")
	case v["password"] != "":
		return byPassword
	case v["application_credential_secret"] != "":
		return byCredential
	case v["token"] != "":
		return byToken
	}
	return ""
}

func (v values) namesProject() bool { return v.get("project_id", "project_name") != "" }

// bearer identifies the trust or the credential that brings its own project, if there is one.
func (v values) bearer() string {
	switch v.method() {
	case byCredential:
		return v.get("application_credential_id", "application_credential_name")
	case byToken:
		return v.get("trust_id", "token")
	}
	return v["trust_id"]
}

// authOptions returns the login, and the settings to look at if it is refused.
func (s settings) authOptions() (o gophercloud.AuthOptions, blame []string, err error) {
	var needed []string
	var complete bool
	switch s.method() {
	case byCredential:
		o.ApplicationCredentialID = s.get("application_credential_id")
		o.ApplicationCredentialSecret = s.get("application_credential_secret")
		if o.ApplicationCredentialID == "" {
			o.ApplicationCredentialName = s.get("application_credential_name")
			s.user(&o)
		}
		needed = []string{"application_credential_id", "application_credential_secret"}
		complete = o.ApplicationCredentialSecret != "" && s.bearer() != ""
		blame = needed
	case byToken:
		o.TokenID = s.get("token")
		needed = []string{"token"}
		complete = o.TokenID != ""
		blame = slices.Concat(needed, s.scopeKeys())
	case byPassword, "":
		o.Password = s.get("password")
		s.user(&o)
		needed = []string{"username", "password"}
		complete = o.Password != "" && s.get("user_id", "username") != ""
		blame = slices.Concat(s.userKeys(), []string{"password"}, s.scopeKeys())
	default:
		return o, nil, fmt.Errorf("%s is %q, which is not supported; use a password, an application credential, or a token from `openstack token issue`",
			s.where("auth_type"), s.get("auth_type"))
	}
	if !complete {
		return o, nil, fmt.Errorf("the login is incomplete; it needs %s", s.where(needed...))
	}
	o.Scope, err = s.scope()
	return o, blame, err
}

func (s settings) user(o *gophercloud.AuthOptions) {
	o.UserID = s.get("user_id")
	if o.UserID == "" {
		d := s.domainOf("user", "project")
		o.Username, o.DomainID, o.DomainName = s.get("username"), d.id, d.name
	}
}

// userKeys are the settings that name the user.
func (s settings) userKeys() []string {
	switch {
	case s.get("user_id") != "":
		return []string{"user_id"}
	case s.get("user_domain_id") != "":
		return []string{"username", "user_domain_id"}
	}
	return []string{"username", "user_domain_name"}
}

// scope is what to ask Keystone for. An empty one leaves the project to the credential, the token or the user's default.
func (s settings) scope() (*gophercloud.AuthScope, error) {
	if err := s.checkScope(); err != nil {
		return nil, err
	}
	switch {
	case s.method() == byCredential: // Keystone refuses any scope with one
		return &gophercloud.AuthScope{}, nil
	case s.get("trust_id") != "":
		return &gophercloud.AuthScope{TrustID: s.get("trust_id")}, nil
	case s.get("project_id") != "" || s.get("project_name") == "":
		return &gophercloud.AuthScope{ProjectID: s.get("project_id")}, nil
	}
	d := s.domainOf("project", "user")
	return &gophercloud.AuthScope{ProjectName: s.get("project_name"), DomainID: d.id, DomainName: d.name}, s.checkProjectDomain(d)
}

// scopeKeys are the settings that the scope is made of.
func (s settings) scopeKeys() []string {
	switch {
	case s.get("trust_id") != "":
		return []string{"trust_id"}
	case s.get("project_id") != "":
		return []string{"project_id"}
	case s.get("project_name") == "":
		return nil
	case s.get("project_domain_id") != "":
		return []string{"project_name", "project_domain_id"}
	}
	return []string{"project_name", "project_domain_name"}
}

// checkScope refuses the settings with which the openstack client would act elsewhere than in a project of this cloud.
func (s settings) checkScope() error {
	hasProject := s.namesProject() || s.get("trust_id") != ""
	switch {
	case s.get("service_provider") != "":
		return fmt.Errorf("%s asks for Keystone-to-Keystone federation, which is not supported; log in to that cloud itself, "+
			"with an application credential or a token from `openstack token issue`", s.where("service_provider"))
	case s.get("endpoint") != "" && s.method() == byToken:
		return fmt.Errorf("%s sends a token past Keystone, which is not supported; remove it", s.where("endpoint"))
	case s.get("trust_id") != "" && s.method() == byCredential:
		return fmt.Errorf("an application credential cannot use a trust; remove %s", s.where("trust_id"))
	case s.get("system_scope") != "" && !hasProject:
		return fmt.Errorf("a cluster needs a project, not %s; set %s in its place", s.where("system_scope"), s.where("project_name"))
	case s.get("domain_id", "domain_name") != "" && !hasProject && s.method() != byCredential:
		return fmt.Errorf("the login has a domain but no project; set one of %s", s.where("project_id", "project_name"))
	}
	return nil
}

// checkProject refuses a login that led to another project than the settings name.
func (s settings) checkProject(project *tokens.Project) error {
	moving := slices.Concat(projectKeys, bearerKeys)
	if len(s.variablesOf(moving...)) > 0 && !s.entry.describes(project) {
		return s.contradiction(fmt.Sprintf("another project (%s)", Printable(project.Name)), moving...)
	}
	projectWasNotSent := s.method() == byCredential || s.get("trust_id") != ""
	if projectWasNotSent && !s.describes(project) {
		return fmt.Errorf("the application credential or trust is for project %q (%s), which is not the one named; correct or remove %s",
			project.Name, Printable(project.ID), s.where("project_id", "project_name", "project_domain_name"))
	}
	return nil
}

// describes tells whether the values leave room for this project. Keystone's database ignores case.
func (v values) describes(project *tokens.Project) bool {
	fits := func(written, actual string) bool { return written == "" || strings.EqualFold(written, actual) }
	if v["project_id"] != "" || v["project_name"] == "" {
		return fits(v["project_id"], project.ID)
	}
	d := v.namedDomain("project")
	return fits(v["project_name"], project.Name) && fits(d.id, project.Domain.ID) && fits(d.name, project.Domain.Name)
}

// A domain has an ID or a name, never both, which gophercloud refuses.
type domain struct{ id, name string }

func (d domain) isDefault() bool { return strings.EqualFold(d.id+d.name, "default") }

func newDomain(id, name string) domain {
	if id != "" {
		return domain{id: id}
	}
	return domain{name: name}
}

// namedDomain is the domain that is given for the "user" or the "project".
func (v values) namedDomain(owner string) domain {
	return newDomain(v.get(owner+"_domain_id", "domain_id"), v.get(owner+"_domain_name", "domain_name"))
}

// assumesDefaultDomain tells whether the openstack client fills in a missing domain, from OS_DEFAULT_DOMAIN or as "default".
func (v values) assumesDefaultDomain() bool {
	return v["identity_api_version"] == "3" && v.method() == byPassword
}

// domainOf returns the domain of the "user" or the "project". Where the client would have none, it is the other's.
func (v values) domainOf(owner, other string) domain {
	forBoth := newDomain(v.get("default_domain", "default_domain_id", owner+"_domain", "domain"), v["default_domain_name"])
	if v.assumesDefaultDomain() {
		return cmp.Or(v.namedDomain(owner), forBoth, domain{id: "default"})
	}
	return cmp.Or(v.namedDomain(owner), forBoth, v.namedDomain(other), domain{id: "default"})
}

// checkProjectDomain refuses where the openstack client would look for the project in another domain than is written.
func (s settings) checkProjectDomain(written domain) error {
	named := s.namedDomain("project")
	clients := written
	switch {
	case named.name != "" && s.get("default_domain_id") != "": // to keystoneauth any ID beats a name
		clients = domain{id: s.get("default_domain_id")}
	case named == domain{} && s.assumesDefaultDomain() && s.variables["default_domain"] == "":
		clients = domain{id: "default"}
	}
	if clients == written || clients.isDefault() && written.isDefault() {
		return nil
	}
	return fmt.Errorf("the settings put the project in domain %q, but the openstack client would look in %q; set %s",
		written.id+written.name, clients.id, s.where("project_domain_id"))
}
