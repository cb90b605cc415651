package simcloud

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"
)

// Project is a project and its own user, who has the same name and domain.
type Project struct {
	ID, Name, UserID, Password string

	domain      Object
	guests      []*Project          // other users who have a role here
	trustees    map[string]*Project // by the trust's ID
	quotas      map[string]map[string]int
	computeUsed map[string]int
}

type token struct {
	user   *Project
	host   *Project // the project, if it is not the user's own
	scoped bool
	exempt bool
	uses   int
}

func (t *token) project() *Project { return cmp.Or(t.host, t.user) }

var defaultDomain = Object{"id": "default", "name": "Default"}

func (c *Cloud) addProject(name string) *Project {
	p := &Project{ID: newHexID(), Name: name, UserID: newHexID(), Password: rand.Text()}
	p.domain, p.trustees = defaultDomain, map[string]*Project{}
	p.quotas, p.computeUsed = map[string]map[string]int{}, map[string]int{}
	for service, limits := range defaultQuotas {
		p.quotas[service] = maps.Clone(limits)
	}
	c.projects = append(c.projects, p)
	c.addDefaultGroup(p)
	return p
}

func (c *Cloud) project(id string) *Project {
	return c.findProject(func(p *Project) bool { return p.ID == id })
}

func (c *Cloud) findProject(match func(*Project) bool) *Project {
	if i := slices.IndexFunc(c.projects, match); i >= 0 {
		return c.projects[i]
	}
	return nil
}

func (c *Cloud) routeKeystone() {
	c.routeAssignments()
	c.handleOpen("GET "+Identity, func(r *request) (int, any) {
		return 300, Object{"versions": Object{"values": []Object{r.version("v3.14", "stable", "/v3/")}}}
	})
	c.handleOpen("GET "+Identity+"/v3", func(r *request) (int, any) {
		return 200, Object{"version": r.version("v3.14", "stable", "/v3/")}
	})
	c.handleOpen("POST "+Identity+"/v3/auth/tokens", c.logIn)
	c.handleOpen("GET "+Identity+"/v3/auth/tokens", func(r *request) (int, any) {
		c.validToken(r.Header.Get("X-Auth-Token"))
		id := r.Header.Get("X-Subject-Token")
		if c.tokens[id] == nil {
			panic(refuse(404, "Could not recognize Fernet token"))
		}
		return 200, c.showToken(r, id)
	})
	c.handle("GET "+Identity+"/v3/auth/catalog", func(r *request) (int, any) {
		return 200, Object{"catalog": c.catalog(r, r.project)}
	})
	c.handle("POST "+Identity+"/v3/users/{user}/application_credentials", func(r *request) (int, any) {
		return 201, Object{"application_credential": c.credentials.add(Object{
			"id": newHexID(), "name": r.wrapped("application_credential")["name"], "secret": rand.Text(), "project_id": r.project.ID,
		})}
	})
}

// version returns one entry of a service's versions document.
func (r *request) version(id, status, path string) Object {
	return Object{"id": id, "status": status, "links": []Object{{"rel": "self", "href": r.base() + r.service + path}}}
}

func (c *Cloud) validToken(id string) *token {
	t := c.tokens[id]
	if t == nil {
		panic(unauthorized)
	}
	return t
}

func (c *Cloud) authenticate(r *request) {
	t := c.validToken(r.Header.Get("X-Auth-Token"))
	if t.exempt {
		r.quirks = Profile{}
	}
	t.uses++
	if !t.scoped || r.quirks.TokenUses > 0 && t.uses > r.quirks.TokenUses {
		panic(unauthorized)
	}
	r.project, r.admin = t.project(), t.user == c.admin
}

func (c *Cloud) logIn(r *request) (int, any) {
	auth := r.wrapped("auth")
	identity, t := auth.Obj("identity"), &token{}
	switch methods := identity.Strs("methods"); {
	case slices.Contains(methods, "password"):
		user := identity.Obj("password").Obj("user")
		if t.user = c.lookUp("user", user); t.user.Password != user.Str("password") {
			panic(unauthorized)
		}
	case slices.Contains(methods, "token"):
		old := c.tokens[identity.Obj("token").ID()]
		if old == nil {
			panic(refuse(404, "Could not recognize Fernet token"))
		}
		t.user = old.user
	case slices.Contains(methods, "application_credential"):
		if auth["scope"] != nil {
			panic(refuse(401, "Error authenticating with application credential: Application credentials cannot request a scope."))
		}
		t.user, t.scoped = c.credentialOwner(identity.Obj("application_credential")), true
	default:
		panic(refuse(401, "Attempted to authenticate with an unsupported method."))
	}
	if scope := auth.Obj("scope"); scope != nil {
		t.host, t.scoped = c.scopeFor(t.user, scope), true
	}
	id := "gAAAAA" + rand.Text()
	c.tokens[id] = t
	return 201, c.showToken(r, id)
}

// scopeFor returns the project that a user asks for, if it is open to them.
func (c *Cloud) scopeFor(user *Project, scope Object) *Project {
	var project *Project
	if trust := scope.Obj("OS-TRUST:trust"); trust != nil {
		project = c.findProject(func(p *Project) bool { return p.trustees[trust.ID()] == user })
	} else if scope.Obj("project") != nil {
		if named := c.lookUp("project", scope.Obj("project")); named == user || slices.Contains(named.guests, user) {
			project = named
		}
	}
	if project == nil {
		panic(unauthorized)
	}
	return project
}

// lookUp finds a user or a project by ID, or by name and domain.
func (c *Cloud) lookUp(kind string, ref Object) *Project {
	domain := ref.Obj("domain")
	if ref.ID() == "" && domain.ID() == "" && domain.Str("name") == "" {
		panic(refuse(400, "Expecting to find domain in %s. The server could not comply with the request since it is either "+
			"malformed or otherwise incorrect. The client is assumed to be in error.", kind))
	}
	found := c.findProject(func(p *Project) bool {
		if ref.ID() != "" {
			return ref.ID() == map[string]string{"user": p.UserID, "project": p.ID}[kind]
		}
		inDomain := domain.ID() == p.domain.ID() || strings.EqualFold(domain.Str("name"), p.domain.Str("name"))
		return inDomain && ref.Str("name") == p.Name
	})
	if found == nil {
		panic(unauthorized)
	}
	return found
}

func (c *Cloud) credentialOwner(given Object) *Project {
	credential := c.credentials.byID[given.ID()]
	if given.ID() == "" {
		for _, own := range c.credentials.where("project_id", c.lookUp("user", given.Obj("user")).ID) {
			if own.Str("name") == given.Str("name") {
				credential = own
			}
		}
	}
	if credential == nil {
		panic(refuse(404, "Could not find Application Credential: %s.", given.ID()))
	}
	if credential.Str("secret") != given.Str("secret") {
		panic(unauthorized)
	}
	return c.project(credential.Str("project_id"))
}

func (c *Cloud) showToken(r *request, id string) Object {
	t := c.tokens[id]
	r.reply.Set("X-Subject-Token", id)
	shown := Object{
		"methods":    []string{"password"},
		"user":       Object{"id": t.user.UserID, "name": t.user.Name, "domain": t.user.domain},
		"issued_at":  c.now().Format(microTime) + "Z",
		"expires_at": c.now().Add(24*time.Hour).Format(microTime) + "Z",
	}
	if t.scoped {
		role := "member"
		if t.user == c.admin {
			role = "admin"
		}
		project := t.project()
		shown["project"] = Object{"id": project.ID, "name": project.Name, "domain": project.domain}
		shown["roles"] = []Object{{"id": role, "name": role}}
		shown["catalog"] = c.catalog(r, project)
	}
	return Object{"token": shown}
}

func (c *Cloud) catalog(r *request, p *Project) []Object {
	var catalog []Object
	add := func(kind, name, path string) {
		var endpoints []Object
		for _, region := range append(slices.Clone(c.profile.OtherRegions), Region) {
			url := r.base() + path
			if region != Region && kind != "identity" {
				url = r.base() + "/" + region + path
			}
			for _, facing := range []string{"public", "internal"} {
				endpoints = append(endpoints, Object{"id": newHexID(), "interface": facing, "region": region, "region_id": region, "url": url})
			}
		}
		catalog = append(catalog, Object{"id": newHexID(), "type": kind, "name": name, "endpoints": endpoints})
	}
	add("identity", "keystone", Identity+"/v3")
	add("network", "neutron", Network)
	add("compute", "nova", Compute+"/v2.1")
	add("image", "glance", Image)
	if !c.profile.NoCinder {
		add("volumev3", "cinderv3", Volume+"/v3/"+p.ID)
	}
	if !c.profile.NoOctavia {
		add("load-balancer", "octavia", LoadBalancer)
	}
	return catalog
}
