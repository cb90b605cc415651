package resilience

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"berth/contrib/simcloud"
	"berth/test/harness"
)

const keystone = simcloud.Identity + "/v3"

// A form is a way to write a login. In its text, $NAME stands for one of the facts that prepareForms returns.
type form struct {
	entry     string // of the cloud named test, in YAML's flow style; empty for a login by variables alone
	secure    string // the same in secure.yaml
	profile   string // the profile named vendor, in clouds-public.yaml
	variables string // NAME=value ..., without OS_
	want      string // the project's ID, or a phrase of the refusal
}

// prepareForms gives the user two more projects: "other", and a namesake of their own in another domain.
func prepareForms(e *env) map[string]string {
	role := e.Admin.Must(http.MethodGet, keystone+"/roles?name=member", nil).Objs("roles")[0]
	addProject := func(name, domain string) string {
		made := e.Admin.Must(http.MethodPost, keystone+"/projects", object{"project": object{"name": name, "domain_id": domain}})
		id := made.Obj("project").ID()
		e.Admin.Must(http.MethodPut, keystone+"/projects/"+id+"/users/"+e.Project.UserID+"/roles/"+role.ID(), nil)
		return id
	}
	name := e.Project.Name
	domain := e.Admin.Must(http.MethodPost, keystone+"/domains", object{"domain": object{"name": name + "-domain"}}).Obj("domain")
	other, namesake := addProject(name+"-other", "default"), addProject(name, domain.ID())
	trust := e.Must(http.MethodPost, keystone+"/OS-TRUST/trusts", object{"trust": object{
		"trustor_user_id": e.Project.UserID, "trustee_user_id": e.Project.UserID, "project_id": other,
		"impersonation": false, "roles": []object{{"name": "member"}},
	}}).Obj("trust")
	credential := newCredential(e)
	return map[string]string{
		"URL": authURL(e), "ROOT": e.Endpoint.URL, "USER": name, "PASSWORD": e.Project.Password, "TOKEN": e.Token(), "TRUST": trust.ID(),
		"OWN": e.ProjectID, "OWN_NAME": name, "OTHER": other, "OTHER_NAME": name + "-other",
		"NAMESAKE": namesake, "DOMAIN": domain.ID(), "DOMAIN_NAME": domain.Str("name"),
		"CREDENTIAL": credential.ID(), "SECRET": credential.Str("secret"),
	}
}

// Parts that many forms share.
const (
	userAuth            = `auth_url: "$URL", username: $USER, password: $PASSWORD, user_domain_name: Default`
	ownProject          = `project_name: $OWN_NAME, project_domain_name: Default`
	ownAuth             = `auth: {` + userAuth + `, ` + ownProject + `}`
	credentialAuth      = `auth_url: "$URL", application_credential_id: "$CREDENTIAL", application_credential_secret: "$SECRET"`
	userVariables       = `AUTH_URL=$URL USERNAME=$USER PASSWORD=$PASSWORD USER_DOMAIN_NAME=Default `
	credentialVariables = `APPLICATION_CREDENTIAL_ID=$CREDENTIAL APPLICATION_CREDENTIAL_SECRET=$SECRET `
	otherValues         = `values: {auth: {project_name: $OTHER_NAME}}`
)

// use writes the form's files and variables in place of the last one's.
func (f form) use(e *env, facts map[string]string) {
	fill := func(text string) string { return os.Expand(text, func(name string) string { return facts[name] }) }
	e.WriteFile(".config/openstack/clouds.yaml", fill("clouds: {test: {"+f.entry+"}}"))
	e.WriteFile(".config/openstack/secure.yaml", fill("clouds: {test: {"+f.secure+"}}"))
	e.WriteFile(".config/openstack/clouds-public.yaml", fill("public-clouds: {vendor: {"+f.profile+"}}"))
	maps.DeleteFunc(e.Vars, func(name, _ string) bool { return strings.HasPrefix(name, "OS_") })
	if f.entry != "" {
		e.Vars["OS_CLOUD"] = "test"
	}
	for pair := range strings.FieldsSeq(fill(f.variables)) {
		name, value, _ := strings.Cut(pair, "=")
		e.Vars["OS_"+name] = value
	}
}

// stopAfterLogin fails every request but Keystone's, which keeps a run short.
func stopAfterLogin(e *env) {
	e.Always(pastKeystone, harness.Answer(http.StatusBadRequest))
}

func pastKeystone(r harness.Request) bool { return !strings.HasPrefix(r.Path, simcloud.Identity) }

// projectOfRun asks Keystone for the project of the token that the run used, or else returns the run's message.
func projectOfRun(e *env, r *harness.Result) string {
	requests := r.Matching(pastKeystone)
	if len(requests) == 0 {
		return r.Message()
	}
	token := requests[0].Header.Get("X-Auth-Token")
	return e.Admin.Must(http.MethodGet, keystone+"/auth/tokens?nocatalog", nil, "X-Subject-Token", token).Obj("token").Obj("project").ID()
}

var formsThatLogIn = map[string]form{
	"a region's values": {entry: ownAuth + `, regions: [{name: RegionOne, ` + otherValues + `}]`, want: "$OTHER"},
	"the values of the region that is asked for": {
		entry:     ownAuth + `, regions: [RegionTwo, {name: RegionOne, ` + otherValues + `}]`,
		variables: `REGION_NAME=RegionOne`, want: "$OTHER",
	},
	"values that clear the ID, through an alias": {
		entry: `auth: {` + userAuth + `, project_id: "$OWN", project_domain_id: default}, ` +
			`spare: &all [{name: RegionOne, values: {auth: {project_id: "", project_name: $OTHER_NAME}}}], regions: *all`,
		want: "$OTHER",
	},
	"secure.yaml's regions in place of the entry's": {
		entry: ownAuth + `, regions: [RegionTwo]`, secure: `regions: [{name: RegionOne, ` + otherValues + `}]`, want: "$OTHER",
	},
	"a profile that secure.yaml names": {
		entry:   `auth: {username: $USER, password: $PASSWORD, project-id: "$OTHER"}`,
		secure:  `profile: vendor`,
		profile: `auth: {auth_url: "$URL", user_domain_name: Default}, region-name: RegionOne`, want: "$OTHER",
	},
	"the entry's region, without the profile's values": {
		entry:   ownAuth + `, profile: vendor, region_name: RegionOne`,
		profile: `regions: [{name: RegionOne, ` + otherValues + `}]`, want: "$OWN",
	},
	"a trust":                      {entry: `auth: {` + userAuth + `, trust_id: "$TRUST"}`, want: "$OTHER"},
	"a trust in an openrc":         {variables: userVariables + `TRUST_ID=$TRUST`, want: "$OTHER"},
	"OS_PROJECT_ID completes":      {entry: `auth: {` + userAuth + `}`, variables: `PROJECT_ID=$OTHER`, want: "$OTHER"},
	"OS_PROJECT_NAME completes":    {entry: `auth: {` + userAuth + `}`, variables: `PROJECT_NAME=$OWN_NAME PROJECT_DOMAIN_ID=$DOMAIN`, want: "$NAMESAKE"},
	"OS_TENANT_ID completes":       {entry: `auth: {` + userAuth + `}`, variables: `TENANT_ID=$OTHER`, want: "$OTHER"},
	"OS_USERNAME and more do":      {entry: `auth: {` + ownProject + `}`, variables: userVariables, want: "$OWN"},
	"variables give another user":  {entry: `auth: {username: nobody, password: theirs, ` + ownProject + `}`, variables: userVariables, want: "$OWN"},
	"the same project's openrc":    {entry: ownAuth, variables: userVariables + `PROJECT_ID=$OWN AUTH_URL=$ROOT/identity/`, want: "$OWN"},
	"the variables' own cloud":     {variables: userVariables + `PROJECT_ID=$OTHER CLOUD=envvars`, want: "$OTHER"},
	"a token for another project":  {entry: `auth_type: token, auth: {auth_url: "$URL", project_id: "$OTHER"}`, variables: `TOKEN=$TOKEN`, want: "$OTHER"},
	"a credential from variables":  {entry: `auth_type: v3applicationcredential, auth: {auth_url: "$URL"}`, variables: credentialVariables, want: "$OWN"},
	"a password before credential": {variables: userVariables + credentialVariables + `PROJECT_ID=$OTHER`, want: "$OTHER"},
	"domain_id before a domain's name": {
		entry: `auth: {` + userAuth + `, user_domain_id: default, ` + ownProject + `, domain_id: "$DOMAIN"}`, want: "$NAMESAKE",
	},
	"the user's domain left to the default": {
		entry: `identity_api_version: 3, auth: {auth_url: "$URL", username: $USER, password: $PASSWORD, ` +
			`project_name: $OWN_NAME, project_domain_name: $DOMAIN_NAME}`,
		want: "$NAMESAKE",
	},
	"OS_DEFAULT_DOMAIN": {
		entry: `identity_api_version: 3, auth: {` + userAuth + `, project_name: $OWN_NAME}`, variables: `DEFAULT_DOMAIN=$DOMAIN`, want: "$NAMESAKE",
	},
}

// On the lab the openstack client gets each form too.
func TestLoginLeadsToTheClientsProject(t *testing.T) {
	e := harness.AnyCloud(t)
	facts := prepareForms(e)
	stopAfterLogin(e)
	for _, name := range slices.Sorted(maps.Keys(formsThatLogIn)) {
		f := formsThatLogIn[name]
		f.use(e, facts)
		want := facts[strings.TrimPrefix(f.want, "$")]
		if got := projectOfRun(e, e.Run(harness.Cluster())); got != want {
			t.Errorf("%s: want project %s, but Berth has %s", name, f.want, got)
		}
		if harness.OnLab() {
			client := e.StartProgram("", "openstack", "token", "issue", "-f", "value", "-c", "project_id").Wait()
			if strings.TrimSpace(client.Stdout) != want {
				t.Errorf("%s: want project %s, but openstack has %s", name, f.want, client.Message())
			}
		}
	}
}

var formsThatAreRefused = map[string]form{
	"another project's name":  {entry: ownAuth, variables: `PROJECT_NAME=$OTHER_NAME`, want: "unset OS_PROJECT_NAME"},
	"another project's ID":    {entry: ownAuth, variables: `TENANT_ID=$OTHER`, want: "unset OS_TENANT_ID"},
	"another domain":          {entry: ownAuth, variables: `PROJECT_DOMAIN_ID=$DOMAIN`, want: "unset OS_PROJECT_DOMAIN_ID"},
	"another project's trust": {entry: ownAuth, variables: `TRUST_ID=$TRUST`, want: "unset OS_TRUST_ID"},
	"another Keystone":        {entry: ownAuth, variables: `AUTH_URL=$ROOT/elsewhere/v3`, want: "unset OS_AUTH_URL"},
	"another credential": {
		entry:     `auth_type: v3applicationcredential, auth: {` + credentialAuth + `}`,
		variables: `APPLICATION_CREDENTIAL_ID=0123 APPLICATION_CREDENTIAL_SECRET=theirs`, want: "unset OS_APPLICATION_CREDENTIAL_ID",
	},
	"a credential of another project": {
		entry: `auth_type: v3applicationcredential, auth: {` + credentialAuth + `, project_id: "$OTHER"}`, want: "not the one named",
	},
	"a trust of another project": {entry: `auth: {` + userAuth + `, ` + ownProject + `, trust_id: "$TRUST"}`, want: "not the one named"},
	"a trust for a credential":   {entry: `auth: {` + credentialAuth + `, trust_id: "$TRUST"}`, want: "remove trust_id"},
	"two projects in one entry":  {entry: ownAuth + `, project_name: $OTHER_NAME`, want: "outside it"},
	"a default domain that the client overlooks": {
		entry: `identity_api_version: 3, default_domain: "$DOMAIN", auth: {` + userAuth + `, project_name: $OWN_NAME}`, want: "project_domain_id",
	},
	"the system's scope":       {variables: userVariables + `SYSTEM_SCOPE=all`, want: "OS_SYSTEM_SCOPE"},
	"a domain's scope":         {variables: userVariables + `DOMAIN_ID=default`, want: "a domain but no project"},
	"a service provider":       {entry: ownAuth, variables: `SERVICE_PROVIDER=far REMOTE_PROJECT_NAME=away`, want: "OS_SERVICE_PROVIDER"},
	"a profile to fetch":       {entry: ownAuth + `, profile: "$ROOT"`, want: "profile is a URL"},
	"two first regions":        {entry: ownAuth + `, region_name: RegionOne, regions: [RegionTwo, RegionOne]`, want: "first of regions"},
	"a region with no values":  {entry: ownAuth + `, regions: [{name: RegionTwo, ` + otherValues + `}]`, variables: `REGION_NAME=RegionOne`, want: "regions are: RegionTwo"},
	"values without their key": {entry: ownAuth + `, regions: [{name: RegionOne, auth: {project_name: $OTHER_NAME}}]`, want: "under values"},
	"a template left in":       {entry: `auth: {` + userAuth + `, ` + ownProject + `, project_id: {{ id }}}`, want: "project_id at line 1"},
	"a placeholder left in":    {entry: ownAuth + `, network_endpoint_override: "$ROOT/{zone}"`, want: "network_endpoint_override"},
	"a service of no name":     {entry: ownAuth + `, load_balancer_service_name: amiss`, want: "load_balancer_service_name"},
}

func TestLoginThatMayLeadElsewhereIsRefused(t *testing.T) {
	e := harness.AnyCloud(t)
	facts := prepareForms(e)
	stopAfterLogin(e)
	for name, f := range formsThatAreRefused {
		f.use(e, facts)
		r := e.Run(harness.Cluster())
		if len(r.Matching(pastKeystone)) > 0 || !strings.Contains(r.Message(), f.want) {
			t.Errorf("%s: want a refusal with %q, have: %s", name, f.want, r.Message())
		}
	}
}

func TestSettingsChooseTheEndpoint(t *testing.T) {
	const here = ownAuth + `, region_name: RegionOne, `
	each(t, map[string]form{
		"the entry's regions before the profile's": {entry: ownAuth + `, profile: vendor, regions: [RegionTwo]`, profile: `regions: [RegionOne]`, want: "/RegionTwo/network"},
		"a list in region_name":                    {entry: ownAuth + `, region_name: [RegionTwo, RegionOne]`, want: "/RegionTwo/network"},
		"commas in region_name":                    {entry: ownAuth + `, region_name: "RegionTwo,RegionOne"`, want: "/RegionTwo/network"},
		"a service's region":                       {entry: here + `network_region_name: RegionThree`, want: "/RegionThree/network"},
		"a service's type":                         {entry: here + `network_service_type: image`, want: "/image/v2.0/"},
		"a service's endpoint":                     {entry: here + `network_endpoint: "$ROOT/mine"`, want: "/mine/v2.0/"},
		"the region in an override":                {entry: here + `network_endpoint_override: "$ROOT/in-{region_name}/"`, want: "/in-RegionOne/v2.0/"},
		"an override in a region's values":         {entry: ownAuth + `, regions: [{name: RegionOne, values: {network_endpoint_override: "$ROOT/mine"}}]`, want: "/mine/v2.0/"},
		"a service's interface": {
			entry: here + `interface: admin, compute_interface: public, network_endpoint_type: internalURL, image_interface: [admin, public]`,
			want:  "/network/v2.0/",
		},
	}, func(t *testing.T, f form) {
		e := harness.Vendor(t, simcloud.Profiles["regions"])
		f.use(e, prepareForms(e))
		// The first failure ends the run, so the others wait until the wanted request has come.
		wanted := harness.Match("GET " + f.want)
		waiting, release := context.WithTimeout(t.Context(), time.Minute)
		defer release()
		e.Always(pastKeystone, func(x *harness.Exchange) {
			if wanted(x.Request) {
				release()
			}
			<-waiting.Done()
			x.Answer(http.StatusBadRequest)
		})
		r := e.Run(harness.Cluster())
		r.Require(len(r.Matching(wanted)) > 0, "a request below %s", f.want)
	})
}

func TestAuthURLKeepsItsPath(t *testing.T) {
	e := vendor(t, "plain")
	useEntry(e, passwordAuth(e, "auth_url", e.Endpoint.URL+"/dev1/{region_name}/v3"), "region_name", "RegionOne")
	r := e.Run(harness.Cluster())
	r.Require(r.Requests[0].Path == "/dev1/RegionOne/v3/auth/tokens", "the login at the whole path, not at %s", r.Requests[0].Path)
}

func TestEntryKeepsItsOwnPassword(t *testing.T) {
	e := vendor(t, "plain")
	e.Vars["OS_PASSWORD"] = "of-another-cloud"
	dryRun(e).Changes()
}

func TestSecureFileBesideAChosenCloudsFileComesLast(t *testing.T) {
	e := vendor(t, "plain")
	file := func(auth object) string { return fmt.Sprint(object{"clouds": object{"test": object{"auth": auth}}}) }
	e.Vars["OS_CLIENT_CONFIG_FILE"] = e.WriteFile("chosen/clouds.yaml", file(passwordAuth(e, "password", nil)))
	e.WriteFile("chosen/secure.yaml", file(object{"password": e.Project.Password}))
	dryRun(e).Changes()

	e.WriteFile("chosen/secure.yaml", file(object{"password": "stale"}))
	e.WriteFile(".config/openstack/secure.yaml", file(object{"password": e.Project.Password}))
	dryRun(e).Changes()
}

func TestVerifyMayNameTheAuthority(t *testing.T) {
	e := vendor(t, "private-ca")
	useEntry(e, passwordAuth(e), "verify", e.Endpoint.CACert)
	dryRun(e).Changes()
}
