package simcloud

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

func (c *Cloud) routeGlance() {
	const root = Image + "/v2/images"
	c.handleOpen("GET "+Image, func(r *request) (int, any) {
		return 300, Object{"versions": []Object{r.version("v2.15", "CURRENT", "/v2/")}}
	})
	c.handle("GET "+root, c.listImages)
	c.handle("POST "+root, func(r *request) (int, any) { return 201, c.addImage(r.project, r.body) })
	c.handle("GET "+root+"/{id}", func(r *request) (int, any) { return 200, c.findImage(r) })
	c.handle("PUT "+root+"/{id}/file", func(r *request) (int, any) {
		activate(c.findImage(r))
		return 204, nil
	})
	c.handle("DELETE "+root+"/{id}", func(r *request) (int, any) {
		c.images.remove(c.findImage(r).ID())
		return 204, nil
	})
}

func (c *Cloud) addImage(owner *Project, given Object) Object {
	now := c.now().Format(zonedTime)
	image := Object{
		"id": newID(), "name": nil, "status": "queued", "visibility": "shared", "owner": owner.ID, "protected": false, "os_hidden": false,
		"disk_format": "raw", "container_format": "bare", "min_disk": 0, "min_ram": 0, "size": nil, "virtual_size": nil,
		"tags": []string{}, "created_at": now, "updated_at": now,
	}
	maps.Copy(image, given)
	return c.images.add(image)
}

func activate(image Object) {
	image["status"], image["size"], image["virtual_size"] = "active", 4096, 4096
}

// visibleImage returns nil unless the image exists and the caller may see it.
func (c *Cloud) visibleImage(r *request, id string) Object {
	if image := c.images.byID[id]; r.admin || image.Str("visibility") == "public" || image.Str("owner") == r.project.ID {
		return image
	}
	return nil
}

func (c *Cloud) findImage(r *request) Object {
	image := c.visibleImage(r, r.PathValue("id"))
	if image == nil {
		panic(refuse(404, "No image found with ID %s", r.PathValue("id")))
	}
	if r.Method != http.MethodGet && !r.admin && image.Str("owner") != r.project.ID {
		panic(refuse(403, "You are not permitted to modify this image."))
	}
	return image
}

func (c *Cloud) listImages(r *request) (int, any) {
	filters := maps.Clone(r.query)
	maps.DeleteFunc(filters, func(key string, _ []string) bool { return key == "sort" || slices.Contains(listControls, key) })
	if filters.Has("name") {
		filters["name"] = namesIn(filters.Get("name"))
	}
	newestFirst := slices.Clone(c.images.rows)
	slices.Reverse(newestFirst)
	page, next := r.page(filter(r.afterMarker(newestFirst), func(image Object) bool {
		return c.visibleImage(r, image.ID()) != nil && matches(image, filters)
	}))
	reply := Object{"images": page, "first": "/v2/images", "schema": "/v2/schemas/images"}
	if next != nil {
		reply["next"] = "/v2/images?" + next.Encode()
	}
	return 200, reply
}

var listedName = regexp.MustCompile(`"([^"]*)"|([^,]+)`)

// namesIn reads a filter as Glance does: whatever precedes a colon is an operator.
func namesIn(expression string) (names []string) {
	switch operator, rest, found := strings.Cut(expression, ":"); {
	case !found:
		return []string{expression}
	case operator == "eq":
		return []string{rest}
	case operator == "in":
		for _, match := range listedName.FindAllStringSubmatch(rest, -1) {
			names = append(names, match[1]+match[2])
		}
		return names
	default:
		panic(refuse(400, "Unable to filter by unknown operator '%s'.", operator))
	}
}
