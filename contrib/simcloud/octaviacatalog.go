package simcloud

// A catalog is something that Octavia's admin defines and a load balancer can name.
type catalog struct {
	path, one, many string
	rows            *table
}

func (c *Cloud) octaviaCatalogs() []catalog {
	return []catalog{
		{"/flavorprofiles", "flavorprofile", "flavorprofiles", new(table)},
		{"/flavors", "flavor", "flavors", &c.loadBalancerFlavors},
		{"/availabilityzoneprofiles", "availability_zone_profile", "availability_zone_profiles", new(table)},
		{"/availabilityzones", "availability_zone", "availability_zones", &c.loadBalancerZones},
	}
}

func (k catalog) list(r *request) (int, any) {
	return 200, r.listing(k.many, append([]Object{}, k.rows.rows...), nil)
}

func (k catalog) create(r *request) (int, any) {
	if !r.admin {
		panic(octaviaForbidden)
	}
	item := r.wrapped(k.one)
	item["id"] = newID()
	k.rows.add(item)
	if k.one == "availability_zone" { // known by its name alone
		delete(item, "id")
	}
	return 201, Object{k.one: item}
}
