package spec

import (
	"cmp"
	"errors"
	"fmt"
)

// This file reads the variables that are kubespray's. Its hosts evaluate them, so they may hold what Berth cannot.

const (
	apiPortVariable          = "kube_apiserver_port"
	serverPortVariable       = "k8s_master_loadbalancer_server_port"
	certificateNamesVariable = "supplementary_addresses_in_ssl_keys"
)

// DefaultAPIPort is kubespray's default for kube_apiserver_port.
const DefaultAPIPort = 6443

// rangeVariables are only checked against, so a run can do without them.
var rangeVariables = []string{"kube_pods_subnet", "kube_service_addresses"}

// kubernetesRange is empty for anything but one range, such as a template or a dual-stack pair.
var kubernetesRange = reader[string]{anyRange.Shape, func(value any) (string, error) {
	parsed, err := anyRange.read(value)
	if err != nil {
		return "", nil
	}
	return parsed, nil
}}

// asTemplate recognises a template from a file, and one that the playbook hands on as {"template": TEXT}.
// Plain text in the module's arguments is never taken for one.
func asTemplate(value any) (text string, isTemplate bool) {
	switch value := value.(type) {
	case jinja:
		return string(value), true
	case map[string]any:
		text, isText := value["template"].(string)
		return text, isText && len(value) == 1
	}
	return "", false
}

// deferred keeps the value as it is, for one that can be judged only together with another.
func deferred[T any](r reader[T]) reader[any] { return reader[any]{r.Shape, anything.read} }

// settleAPIPort makes one port of the two variables that name it.
func (in *input) settleAPIPort() error {
	serverPort := in.loadBalancer.ServerPort
	kubesprayPort, err := in.readKubesprayPort()
	in.APIPort = cmp.Or(serverPort, kubesprayPort)
	in.loadBalancer.ServerPort = cmp.Or(in.APIPort, DefaultAPIPort)
	if kubesprayPort != 0 && kubesprayPort != in.APIPort {
		const conflict = "%s is %d, but %s is %d, so the API would not listen where it is looked for; make them equal, or remove one"
		return fmt.Errorf(conflict, apiPortVariable, kubesprayPort, serverPortVariable, serverPort)
	}
	return err
}

// readKubesprayPort gives 0 if the port is not known.
func (in *input) readKubesprayPort() (int, error) {
	_, isTemplate := asTemplate(in.apiPort)
	switch {
	case in.apiPort == nil, isTemplate && in.loadBalancer.ServerPort != 0:
		return 0, nil
	case isTemplate: // a guess could move the firewall and the pool away from a running API
		const unknown = "%s is a template that Berth cannot evaluate, and the firewall needs the port; write it out, or set %s to its value"
		return 0, fmt.Errorf(unknown, apiPortVariable, serverPortVariable)
	}
	port, err := tcpPort.read(in.apiPort)
	if err != nil {
		return 0, within(apiPortVariable, err)
	}
	return port, nil
}

// CertificateNames are the user's own names for the API's certificate.
type CertificateNames struct {
	Given        bool // even an empty list hides a group variable in hosts.yml
	Names        []string
	Templates    []string // each for one name
	ListTemplate string   // for the whole list
}

var certificateNames = reader[CertificateNames]{list(certificateName).Shape, func(value any) (CertificateNames, error) {
	own := CertificateNames{Given: true}
	if text, isTemplate := asTemplate(value); isTemplate {
		own.ListTemplate = text
		return own, nil
	}
	items, err := list(anything).read(value)
	problems := []error{err}
	for i, item := range items {
		if text, isTemplate := asTemplate(item); isTemplate {
			own.Templates = append(own.Templates, text)
			continue
		}
		name, err := certificateName.read(item)
		own.Names = append(own.Names, name)
		problems = append(problems, within(fmt.Sprintf("[%d]", i), err))
	}
	return own, errors.Join(problems...)
}}
