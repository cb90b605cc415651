package simcloud

// routeAssignments serves what it takes to give a user a second project: by a role, or by a trust.
func (c *Cloud) routeAssignments() {
	const v3 = Identity + "/v3"
	domains := map[string]Object{defaultDomain.ID(): defaultDomain}
	forAdmin := func(pattern string, h handler) {
		c.handle(pattern, func(r *request) (int, any) {
			if !r.admin {
				panic(refuse(403, "You are not authorized to perform the requested action."))
			}
			return h(r)
		})
	}
	forAdmin("POST "+v3+"/domains", func(r *request) (int, any) {
		domain := Object{"id": newHexID(), "name": r.wrapped("domain")["name"]}
		domains[domain.ID()] = domain
		return 201, Object{"domain": domain}
	})
	forAdmin("POST "+v3+"/projects", func(r *request) (int, any) {
		given := r.wrapped("project")
		domain := domains[given.Str("domain_id")]
		if domain == nil {
			panic(refuse(400, "Could not find domain: %s.", given.Str("domain_id")))
		}
		p := c.addProject(given.Str("name"))
		p.domain = domain
		return 201, Object{"project": Object{"id": p.ID, "name": p.Name, "domain_id": domain.ID()}}
	})
	forAdmin("GET "+v3+"/roles", func(*request) (int, any) {
		return 200, Object{"roles": []Object{{"id": "member", "name": "member"}}}
	})
	forAdmin("PUT "+v3+"/projects/{project}/users/{user}/roles/member", func(r *request) (int, any) {
		p := c.lookUp("project", Object{"id": r.PathValue("project")})
		p.guests = append(p.guests, c.lookUp("user", Object{"id": r.PathValue("user")}))
		return 204, nil
	})
	c.handle("POST "+v3+"/OS-TRUST/trusts", func(r *request) (int, any) {
		given := r.wrapped("trust")
		trustor := c.lookUp("user", Object{"id": given["trustor_user_id"]})
		p := c.scopeFor(trustor, Object{"project": Object{"id": given["project_id"]}})
		id := newHexID()
		p.trustees[id] = c.lookUp("user", Object{"id": given["trustee_user_id"]})
		return 201, Object{"trust": Object{"id": id, "project_id": p.ID}}
	})
}
