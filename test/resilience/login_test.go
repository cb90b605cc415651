package resilience

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"berth/contrib/simcloud"
	"berth/test/harness"
)

// dryRun logs in and asks every service something, and is cheap enough for the lab.
func dryRun(e *env, pairs ...any) *harness.Result {
	return e.Run(everyKind().With("_ansible_check_mode", true).With(pairs...))
}

func authURL(e *env) string { return e.Endpoint.URL + simcloud.Identity + "/v3" }

func merged(o object, pairs ...any) object { return object(input(o).With(pairs...)) }

// useEntry makes this the cloud's entry in clouds.yaml, with the right auth_url unless auth has one.
func useEntry(e *env, auth object, pairs ...any) {
	if auth["auth_url"] == nil {
		auth["auth_url"] = authURL(e)
	}
	e.WriteClouds(merged(object{"auth": auth}, pairs...))
}

// useVariables replaces clouds.yaml with OS_* variables, given as pairs of name and value.
func useVariables(e *env, pairs ...string) {
	_ = os.Remove(e.Vars["OS_CLIENT_CONFIG_FILE"])
	maps.DeleteFunc(e.Vars, func(name, _ string) bool { return strings.HasPrefix(name, "OS_") })
	e.Vars["OS_AUTH_URL"] = authURL(e)
	for pair := range slices.Chunk(pairs, 2) {
		e.Vars["OS_"+pair[0]] = pair[1]
	}
}

// horizonRC sets what the openrc file from Horizon's API Access page does.
func horizonRC(e *env, pairs ...string) {
	useVariables(e, append([]string{
		"PROJECT_ID", e.ProjectID, "PROJECT_NAME", e.Project.Name, "USER_DOMAIN_NAME", "Default", "PROJECT_DOMAIN_ID", "default",
		"USERNAME", e.Project.Name, "PASSWORD", e.Project.Password, "REGION_NAME", "RegionOne", "INTERFACE", "public", "IDENTITY_API_VERSION", "3",
	}, pairs...)...)
}

func passwordAuth(e *env, pairs ...any) object {
	return merged(e.Endpoint.CloudEntry(e.Project).Obj("auth"), pairs...)
}

// A test that calls newCredential on the lab must not be parallel: Keystone's threads share the token that was last
// validated, so it may compare the roles with those of another test's token.
func newCredential(e *env) object {
	return e.Must(http.MethodPost, simcloud.Identity+"/v3/users/"+e.Project.UserID+"/application_credentials", object{
		"application_credential": object{"name": rand.Text(), "roles": []object{{"name": "member"}, {"name": "load-balancer_member"}}},
	}).Obj("application_credential")
}

func useCredential(e *env, pairs ...any) {
	credential := newCredential(e)
	auth := object{"application_credential_id": credential.ID(), "application_credential_secret": credential["secret"]}
	useEntry(e, merged(auth, pairs...), "auth_type", "v3applicationcredential")
}

// The logins share one project, because each new one makes the lab's Keystone drop its caches.
func TestLogins(t *testing.T) {
	bare := func(e *env, pairs ...any) object {
		return merged(object{"username": e.Project.Name, "password": e.Project.Password, "project_name": e.Project.Name}, pairs...)
	}
	logins := map[string]func(*env){
		"clouds.yaml in its usual place": func(e *env) { delete(e.Vars, "OS_CLIENT_CONFIG_FILE") },
		"secure.yaml beside it": func(e *env) {
			useEntry(e, passwordAuth(e, "password", nil))
			e.WriteFile(".config/openstack/secure.yaml", fmt.Sprintf("clouds:\n  test:\n    auth:\n      password: %q\n", e.Project.Password))
		},
		"password from the environment": func(e *env) {
			useEntry(e, passwordAuth(e, "password", nil))
			e.Vars["OS_PASSWORD"] = e.Project.Password
		},
		"clouds.yaml saved on Windows": func(e *env) {
			e.WriteFile(".config/openstack/clouds.yaml", "\ufeffclouds:\r\n  test:\r\n    auth: "+passwordAuth(e).String()+"\r\n")
		},
		"default_domain alone":   func(e *env) { useEntry(e, bare(e), "default_domain", "default") },
		"only the user's domain": func(e *env) { useEntry(e, bare(e, "user_domain_name", "Default")) },
		"domain by ID and name": func(e *env) {
			useEntry(e, passwordAuth(e, "user_domain_id", "default", "project_domain_id", "default"))
		},
		"user ID with a domain": func(e *env) {
			useEntry(e, object{"user_id": e.Project.UserID, "user_domain_name": "Default", "password": e.Project.Password, "project_id": e.ProjectID})
		},
		"auth_url without a version": func(e *env) { useEntry(e, passwordAuth(e, "auth_url", e.Endpoint.URL+simcloud.Identity)) },
		"auth_url with a slash":      func(e *env) { useEntry(e, passwordAuth(e, "auth_url", authURL(e)+"/")) },
		"Horizon's openrc":           func(e *env) { horizonRC(e) },
		"openrc with names only": func(e *env) {
			horizonRC(e, "PROJECT_ID", "", "PROJECT_DOMAIN_ID", "", "PROJECT_DOMAIN_NAME", "Default")
		},
		"application credential": func(e *env) { useCredential(e) },
		"application credential with project fields": func(e *env) {
			useCredential(e, "project_name", e.Project.Name, "project_id", e.ProjectID, "user_domain_name", "Default")
		},
		"application credential by name, in an openrc": func(e *env) {
			credential := newCredential(e)
			useVariables(e, "AUTH_TYPE", "v3applicationcredential", "USERNAME", e.Project.Name, "USER_DOMAIN_NAME", "Default",
				"APPLICATION_CREDENTIAL_NAME", credential.Str("name"), "APPLICATION_CREDENTIAL_SECRET", credential.Str("secret"))
		},
		"ready token": func(e *env) { useVariables(e, "AUTH_TYPE", "token", "TOKEN", e.Token()) },
		"ready token with a project": func(e *env) {
			useEntry(e, object{"token": e.Token(), "project_id": e.ProjectID}, "auth_type", "v3token")
		},
	}
	e := harness.AnyCloud(t)
	usual := e.Vars
	for name, configure := range logins {
		if err := os.RemoveAll(e.Home + "/.config"); err != nil {
			t.Fatal(err)
		}
		e.Vars = maps.Clone(usual)
		useEntry(e, passwordAuth(e))
		configure(e)
		r := dryRun(e)
		r.Require(r.Exit == 0, "a login by %s", name).Changes()
	}
}

func TestApplicationCredentialFindsItsOwnClusterAgain(t *testing.T) {
	e := vendor(t, "expiring-token")
	useCredential(e)
	lifeCycle(e, everyKind())
}

func TestAdminSeesOtherProjectsAndLeavesThemAlone(t *testing.T) {
	e := vendor(t, "plain")
	e.Run(everyKind()).Changes()
	members := e.Picture()
	e.WriteClouds(e.Endpoint.CloudEntry(e.Sim.Admin()))
	lifeCycle(e, everyKind())
	e.WantPicture(members)
}

func TestWrongLoginNamesTheSetting(t *testing.T) {
	type mistake struct {
		setting   string
		configure func(*env)
	}
	each(t, map[string]mistake{
		"password":           {"password", func(e *env) { useEntry(e, passwordAuth(e, "password", "wrong")) }},
		"password in openrc": {"OS_PASSWORD", func(e *env) { horizonRC(e, "PASSWORD", "wrong") }},
		"no password":        {"OS_PASSWORD", func(e *env) { horizonRC(e, "PASSWORD", "") }},
		"project":            {"project_name", func(e *env) { useEntry(e, passwordAuth(e, "project_name", "wrong")) }},
		"no project":         {"project_name", func(e *env) { useEntry(e, passwordAuth(e, "project_name", nil)) }},
		"domain":             {"user_domain_name", func(e *env) { useEntry(e, passwordAuth(e, "user_domain_name", "wrong")) }},
		"credential":         {"application_credential_secret", func(e *env) { useCredential(e, "application_credential_secret", "wrong") }},
		"token":              {"OS_TOKEN", func(e *env) { useVariables(e, "AUTH_TYPE", "token", "TOKEN", "wrong") }},
		"auth_url":           {"auth_url", func(e *env) { useEntry(e, passwordAuth(e, "auth_url", e.Endpoint.URL+"/keystone/v3")) }},
		"https for http": {"auth_url", func(e *env) {
			useEntry(e, passwordAuth(e, "auth_url", strings.Replace(authURL(e), "http", "https", 1)))
		}},
		"auth_type":      {"auth_type", func(e *env) { useEntry(e, passwordAuth(e), "auth_type", "v3oidcpassword") }},
		"region":         {"RegionOne", func(e *env) { useEntry(e, passwordAuth(e), "region_name", "Atlantis") }},
		"interface":      {"interface", func(e *env) { useEntry(e, passwordAuth(e), "interface", "admin") }},
		"cloud's name":   {"test", func(e *env) { e.Vars["OS_CLOUD"] = "prod" }},
		"nothing at all": {"OS_CLOUD", func(e *env) { useVariables(e, "AUTH_URL", "") }},
	}, func(t *testing.T, c mistake) {
		e := harness.Simulated(t)
		c.configure(e)
		r := e.Run(harness.Cluster()).Refuses(c.setting)
		r.Require(len(r.Requests) <= 1, "no second attempt, which could lock the account")
	})
}

func TestPrivateCA(t *testing.T) {
	e := vendor(t, "private-ca")
	lifeCycle(e, everyKind())
	for _, verify := range []any{false, "false"} {
		useEntry(e, passwordAuth(e), "verify", verify)
		dryRun(e).Changes()
	}
	useEntry(e, passwordAuth(e))
	dryRun(e).Refuses("cacert")
	useEntry(e, passwordAuth(e), "cacert", e.WriteFile("empty.pem", ""))
	dryRun(e).Refuses("cacert")
	horizonRC(e)
	dryRun(e).Refuses("OS_CACERT")
	horizonRC(e, "CACERT", e.Endpoint.CACert)
	dryRun(e).Changes()
}

func TestClientCertificates(t *testing.T) {
	e := vendor(t, "client-certificates")
	dryRun(e).Changes()
	horizonRC(e, "CACERT", e.Endpoint.CACert)
	dryRun(e).Refuses("OS_CERT")
	horizonRC(e, "CACERT", e.Endpoint.CACert, "CERT", e.Endpoint.Cert, "KEY", e.Endpoint.Key)
	dryRun(e).Changes()
}

func TestSeveralRegions(t *testing.T) {
	e := vendor(t, "regions")
	useEntry(e, passwordAuth(e))
	dryRun(e).Refuses("region_name", "RegionOne", "RegionTwo", "RegionThree")
	dryRun(e, "region_name", "RegionOne").Changes()
	useEntry(e, passwordAuth(e), "regions", []string{"RegionOne", "RegionTwo"})
	dryRun(e).Changes()
	useEntry(e, passwordAuth(e), "region_name", "RegionTwo")
	dryRun(e, "region_name", "RegionOne").Changes()
	e.Vars["OS_REGION_NAME"] = "RegionOne"
	r := dryRun(e).Changes()
	r.Require(!slices.ContainsFunc(e.Gate.Log(), harness.Match(" /Region")), "no request to another region")
}

func TestCatalogsAsVendorsWriteThem(t *testing.T) {
	type edit struct{ old, new string }
	each(t, map[string]edit{
		"Nova v2 with the project": {`/compute/v2.1"`, `/compute/v2/PROJECT"`},
		"Neutron with a version":   {`/network"`, `/network/v2.0/"`},
		"Octavia with a version":   {`/load-balancer"`, `/load-balancer/v2.0"`},
		"Glance with a version":    {`/image"`, `/image/v2"`},
		"Cinder's newer type":      {`"volumev3"`, `"block-storage"`},
		"everything twice":         {`"interface":"internal"`, `"interface":"public"`},
	}, func(t *testing.T, c edit) {
		e := harness.Simulated(t)
		e.Gate.SetHook(func(x *harness.Exchange) {
			// Nova takes its paths with and without the project.
			if rest, ok := strings.CutPrefix(x.Path, "/compute/v2.1/"+e.ProjectID); ok && !x.IsWrite() {
				reply := e.Do(x.Method, "/compute/v2.1"+rest+"?"+x.Query.Encode(), nil)
				x.Reply(reply.Status, reply.Text)
			} else if reply := x.Commit(); strings.HasPrefix(x.Path, simcloud.Identity) {
				if !strings.Contains(reply.Body.String(), c.old) {
					t.Errorf("the catalog has no %s", c.old)
				}
				reply.Body = bytes.NewBufferString(strings.ReplaceAll(reply.Body.String(), c.old, strings.Replace(c.new, "PROJECT", e.ProjectID, 1)))
			}
		})
		dryRun(e).Changes()
	})
}

// Go never uses a proxy for loopback, so the cloud has a reserved name that only this proxy serves.
func TestProxy(t *testing.T) {
	e := vendor(t, "plain")
	proxy := httptest.NewServer(e.Gate)
	defer proxy.Close()
	e.Vars["HTTP_PROXY"] = proxy.URL
	useEntry(e, passwordAuth(e, "auth_url", "http://cloud.invalid"+simcloud.Identity+"/v3"))
	lifeCycle(e, everyKind())
}

// secretsIn returns the passwords, secrets and tokens that the requests carried.
func secretsIn(requests []harness.Request) (secrets []string) {
	for _, r := range requests {
		var body object
		_ = json.Unmarshal(r.Body, &body)
		identity := body.Obj("auth").Obj("identity")
		secrets = append(secrets, r.Header.Get("X-Auth-Token"), identity.Obj("token").ID(),
			identity.Obj("password").Obj("user").Str("password"), identity.Obj("application_credential").Str("secret"))
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(slices.Compact(secrets), func(secret string) bool { return secret == "" })
}

func TestNoOutputHoldsASecret(t *testing.T) {
	each(t, map[string]func(*env){
		"password":               func(*env) {},
		"openrc":                 func(e *env) { horizonRC(e) },
		"application credential": func(e *env) { useCredential(e) },
		"ready token":            func(e *env) { useVariables(e, "AUTH_TYPE", "token", "TOKEN", e.Token(), "PROJECT_ID", e.ProjectID) },
	}, func(t *testing.T, configure func(*env)) {
		e := harness.Simulated(t)
		configure(e)
		in := everyKind().With("inventory_file", e.Home+"/hosts.yml")
		file := e.WriteFile("cluster.json", in.Without("inventory_file").String())
		applied := e.Command("apply", "--yes", "--debug", "-f", file).Succeeds()
		for _, request := range applied.Requests {
			applied.Require(strings.Contains(applied.Stderr, request.RequestID), "a debug line for %s", request)
		}
		e.Vars["BERTH_DEBUG"] = "1"
		results := []*harness.Result{
			applied, e.Run(in).Succeeds(), e.Module(in.With("_ansible_verbosity", 4, "_ansible_diff", true)).Succeeds(),
			e.Command("status", "-f", file).Succeeds(), e.Command("inventory", "-f", file).Succeeds(),
		}
		// A careless proxy quotes the request in its error page.
		for _, pattern := range []string{"POST /identity", "GET .*/networks$"} {
			e.Always(harness.Match(pattern), func(x *harness.Exchange) {
				x.Reply(http.StatusBadRequest, fmt.Sprint(x.Header["X-Auth-Token"], string(x.Body)))
			})
			results = append(results, e.Run(in).Fails("400"))
		}
		inventory, err := os.ReadFile(e.Home + "/hosts.yml")
		if err != nil {
			t.Fatal(err)
		}
		secrets := secretsIn(e.Gate.Log())
		applied.Require(len(secrets) >= 2, "a login's secret and a token to look for")
		for _, secret := range secrets {
			applied.Require(!strings.Contains(string(inventory)+strings.Join(e.Picture(), ""), secret), "no secret in the inventory or the cloud")
			for _, r := range results {
				r.Require(!strings.Contains(r.Stdout+r.Stderr, secret), "no %s in the output", secret)
			}
		}
	})
}

func TestBrokenCloudsYAMLIsNotQuoted(t *testing.T) {
	const password = "hunter2-planted"
	each(t, map[string]string{
		"bad indentation":  "clouds:\n  test:\n    auth:\n      password: " + password + "\n     username: x\n",
		"read as an alias": "clouds:\n  test:\n    auth:\n      password: *" + password + "\n",
		"wrong shape":      "clouds:\n  test: " + password + "\n",
	}, func(t *testing.T, text string) {
		e := harness.Simulated(t)
		e.WriteFile(".config/openstack/clouds.yaml", text)
		r := e.Run(harness.Cluster()).Refuses("clouds.yaml")
		r.Require(!strings.Contains(r.Stdout+r.Stderr, password[:7]), "no part of the password in the output")
	})
}
