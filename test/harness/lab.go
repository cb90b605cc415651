package harness

import (
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"berth/contrib/simcloud"
)

// labPorts are the public ports of the lab's services. Each also listens 10000
// higher, where the lab's global pace and faults do not reach; tests go there.
var labPorts = map[string]int{
	simcloud.Identity: 15000, simcloud.Network: 19696, simcloud.Compute: 18774,
	simcloud.Image: 19292, simcloud.Volume: 18776, simcloud.LoadBalancer: 19876,
}

const internalOffset = 10000

func labURL(port int) string { return fmt.Sprint("http://127.0.0.1:", port) }

// labTransport keeps no connections, so that none is reused just as a service closes it.
var labTransport = &http.Transport{DisableKeepAlives: true, DisableCompression: true}

// labProxy gives the lab the simulated cloud's paths. It rewrites the lab's
// addresses in each reply, so that the catalog and all links lead back to it.
func labProxy(w http.ResponseWriter, r *http.Request) {
	name, path, _ := strings.Cut(r.URL.Path[1:], "/")
	port, known := labPorts["/"+name]
	if !known {
		http.NotFound(w, r)
		return
	}
	out := r.Clone(r.Context())
	out.URL.Scheme, out.URL.Host, out.URL.Path = "http", fmt.Sprint("127.0.0.1:", port+internalOffset), "/"+path
	out.Host, out.RequestURI = "", ""
	out.Header.Del("Accept-Encoding")
	if r.ContentLength == 0 {
		out.Body = nil
	}
	reply, err := labTransport.RoundTrip(out)
	if err != nil {
		http.Error(w, "is the lab up? "+err.Error(), http.StatusBadGateway)
		return
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	var addresses []string
	for service, port := range labPorts {
		addresses = append(addresses, labURL(port), "http://"+r.Host+service, labURL(port+internalOffset), "http://"+r.Host+service)
	}
	maps.Copy(w.Header(), reply.Header)
	w.Header().Del("Connection")
	w.WriteHeader(reply.StatusCode)
	_, _ = strings.NewReplacer(addresses...).WriteString(w, string(body))
}

func newLabEnv(t T) *Env {
	t.Helper()
	const identity = simcloud.Identity + "/v3/"
	admin := logIn(t, "admin", "lab-password")
	project := simcloud.Project{Name: "test-" + strings.ToLower(rand.Text()[:10]), Password: rand.Text()}
	project.ID = admin.Must(http.MethodPost, identity+"projects", Object{
		"project": Object{"name": project.Name, "domain_id": "default"},
	}).Obj("project").ID()
	project.UserID = admin.Must(http.MethodPost, identity+"users", Object{
		"user": Object{"name": project.Name, "password": project.Password, "domain_id": "default"},
	}).Obj("user").ID()
	for _, role := range admin.Must(http.MethodGet, identity+"roles", nil).Objs("roles") {
		if strings.HasSuffix(role.Str("name"), "member") {
			admin.Must(http.MethodPut, identity+"projects/"+project.ID+"/users/"+project.UserID+"/roles/"+role.ID(), nil)
		}
	}
	member := logIn(t, project.Name, project.Password)
	// The project and its user stay: deleting them makes Keystone drop its cache of everybody's tokens.
	t.Cleanup(member.purge)
	e := newEnv(t, member.cloud, simcloud.Profile{}, project)
	e.Client, e.Admin = member, admin
	return e
}

// logIn returns a client of the lab for the user and project of this name.
func logIn(t T, name, password string) *Client {
	t.Helper()
	c := &Client{t: t, cloud: http.HandlerFunc(labProxy)}
	domain := Object{"id": "default"}
	reply := c.Do(http.MethodPost, simcloud.Identity+"/v3/auth/tokens?nocatalog", Object{"auth": Object{
		"identity": Object{"methods": []string{"password"}, "password": Object{"user": Object{"name": name, "password": password, "domain": domain}}},
		"scope":    Object{"project": Object{"name": name, "domain": domain}},
	}})
	if reply.Status != http.StatusCreated {
		t.Fatalf("cannot log in to the lab as %s: %d %s", name, reply.Status, reply.Text)
	}
	c.token, c.ProjectID = reply.Header.Get("X-Subject-Token"), reply.Body.Obj("token").Obj("project").ID()
	return c
}

// purge empties the project, so that the lab does not fill up. It leaves what the cloud will not delete.
func (c *Client) purge() {
	for _, server := range c.List(Servers) {
		if server.Bool("locked") {
			c.Act(server.ID(), "unlock")
		}
	}
	c.Until("the test's servers and load balancers to go", func() bool {
		left := 0
		for _, kind := range []Kind{LoadBalancers, Servers} {
			for _, o := range c.List(kind) {
				if left++; !busy(o) {
					c.Do(http.MethodDelete, kind.deletion(o.ID()), nil)
				}
			}
		}
		return left == 0
	})
	for _, snapshot := range c.List(Snapshots) {
		c.Do(http.MethodDelete, Snapshots.deletion(snapshot.ID()), nil)
		c.settle(Snapshots, snapshot)
	}
	for _, kind := range []Kind{Backups, Attachments, Volumes, FloatingIPs, Routers, Ports, Networks, SecurityGroups, ServerGroups, Keypairs} {
		for _, o := range c.List(kind) {
			if kind == Routers {
				c.Do(http.MethodPut, kind.Path+"/"+o.ID(), Object{"router": Object{"routes": []Object{}}})
				for _, port := range c.List(Ports, "device_id", o.ID()) {
					c.Do(http.MethodPut, kind.Path+"/"+o.ID()+"/remove_router_interface", Object{"port_id": port.ID()})
				}
			}
			c.Do(http.MethodDelete, kind.deletion(o.ID()), nil)
		}
	}
}
