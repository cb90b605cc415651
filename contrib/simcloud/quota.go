package simcloud

// exceeds reports whether a total is over a limit, where -1 is no limit.
func exceeds(total, limit int) bool { return limit >= 0 && total > limit }

// quotas returns the limits of the project that the path names, for the service asked.
func (c *Cloud) quotas(r *request) (project string, limits map[string]int) {
	p := r.project
	if id := r.PathValue("target"); id != "" {
		p = c.project(id)
	}
	if !r.admin && (p != r.project || r.quirks.HideQuotas) {
		panic(refuse(403, "Policy does not allow this request to be performed."))
	}
	if p == nil {
		panic(r.noSuchPath())
	}
	return p.ID, p.quotas[r.service]
}

// setQuotas returns the handler with which an admin changes a project's limits.
func (c *Cloud) setQuotas(key string, status int) handler {
	return func(r *request) (int, any) {
		if !r.admin {
			panic(refuse(403, "Policy does not allow this request to be performed."))
		}
		_, limits := c.quotas(r)
		changes := r.wrapped(key)
		for name := range limits {
			if changes.has(name) {
				limits[name] = changes.Int(name)
			}
		}
		return status, Object{key: limits}
	}
}
