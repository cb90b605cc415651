package cloud

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"berth/internal/spec"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
)

// Connect logs in. If debug is not nil, it gets a line for each request.
func Connect(ctx context.Context, cluster *spec.Cluster, debug func(string)) (*Client, error) {
	s, err := loadSettings(cluster.Cloud)
	if err != nil {
		return nil, err
	}
	options, blame, err := s.authOptions()
	if err != nil {
		return nil, err
	}
	transport, err := s.transport()
	if err != nil {
		return nil, err
	}
	c := &Client{cluster: cluster.Name, settings: s}
	if c.provider, err = openstack.NewClient(options.IdentityEndpoint); err != nil || !strings.HasPrefix(c.provider.IdentityBase, "http") {
		return nil, fmt.Errorf("%s must be a URL that starts with https://", s.where("auth_url"))
	}
	keystone, err := url.Parse(c.provider.IdentityBase + "v3")
	if err != nil {
		return nil, fmt.Errorf("%s is not a URL", s.where("auth_url"))
	}
	keystone.User = nil
	c.identity = keystone.String()
	c.cloudName = cmp.Or(s.cloud, keystone.Hostname())
	c.provider.UserAgent.Prepend("berth")
	c.provider.HTTPClient = http.Client{Transport: logged{transport, debug}, CheckRedirect: checkRedirect, Timeout: requestDeadline}
	if err := c.login(ctx, &options, blame); err != nil {
		return nil, err
	}
	token, _ := c.provider.GetAuthResult().(interface {
		ExtractProject() (*tokens.Project, error)
		ExtractServiceCatalog() (*tokens.ServiceCatalog, error)
	})
	project, err := token.ExtractProject()
	if err != nil || project == nil || project.ID == "" {
		return nil, fmt.Errorf("the login has no project; set one of %s", s.where("project_id", "project_name"))
	}
	c.project = project.ID
	c.projectName = project.Name
	catalog, err := token.ExtractServiceCatalog()
	if err != nil {
		return nil, fmt.Errorf("reading the service catalog: %w", err)
	}
	c.makePollers()
	return c, c.findServices(catalog.Entries, cluster.Region)
}

func (c *Client) login(ctx context.Context, options *gophercloud.AuthOptions, blame []string) error {
	tries := 0
	err := retry(ctx, func() error {
		err := c.explain("Keystone", openstack.AuthenticateV3(ctx, c.provider, options, gophercloud.EndpointOpts{}))
		if tries++; tries == 3 && neverSent(err) { // far more likely a wrong URL than an outage
			return final(err)
		}
		return err
	})
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case isTLS(err):
		blame = []string{"cacert", "cert", "key"}
	case status(err) == http.StatusNotFound && options.TokenID+options.ApplicationCredentialSecret != "":
		blame = append(blame, "auth_url")
	case status(err) != http.StatusUnauthorized && status(err) != http.StatusBadRequest && status(err) != http.StatusForbidden:
		blame = []string{"auth_url"}
	}
	return fmt.Errorf("logging in: %w; check %s", err, c.settings.where(blame...))
}

// authOptions returns the login, and the settings to look at if it is refused.
func (s settings) authOptions() (o gophercloud.AuthOptions, blame []string, err error) {
	o = gophercloud.AuthOptions{IdentityEndpoint: s.get("auth_url"), AllowReauth: true}
	kind := strings.TrimPrefix(strings.ToLower(s.get("auth_type")), "v3")
	switch {
	case kind == "applicationcredential" || kind == "" && s.get("application_credential_secret") != "":
		o.ApplicationCredentialID, o.ApplicationCredentialSecret = s.get("application_credential_id"), s.get("application_credential_secret")
		if o.ApplicationCredentialID == "" {
			o.ApplicationCredentialName = s.get("application_credential_name")
			s.user(&o)
		}
		blame = []string{"application_credential_id", "application_credential_secret"}
		o.Scope = &gophercloud.AuthScope{} // it has its own, and Keystone refuses another
		err = s.require(o.ApplicationCredentialSecret != "" && o.ApplicationCredentialID+o.ApplicationCredentialName != "", blame)
	case kind == "token" || kind == "" && s.get("password") == "" && s.get("token", "auth_token") != "":
		o.TokenID, o.Scope, o.AllowReauth = s.get("token", "auth_token"), s.scope(), false
		blame = []string{"token"}
		err = s.require(o.TokenID != "", blame)
	case kind == "password" || kind == "":
		o.Password, o.Scope = s.get("password"), s.scope()
		s.user(&o)
		blame = []string{"username", "password", "user_domain_name", "project_name"}
		err = s.require(o.Password != "" && o.UserID+o.Username != "", blame[:2])
	default:
		err = fmt.Errorf("%s is %q, which is not supported; use a password, an application credential, or a token from `openstack token issue`",
			s.where("auth_type"), s.get("auth_type"))
	}
	return o, blame, err
}

func (s settings) require(given bool, keys []string) error {
	if given {
		return nil
	}
	return fmt.Errorf("the login is incomplete; it needs %s", s.where(keys...))
}

func (s settings) user(o *gophercloud.AuthOptions) {
	if o.UserID = s.get("user_id"); o.UserID == "" {
		o.Username = s.get("username", "user_name")
		o.DomainID, o.DomainName = s.domain("user_", "project_")
	}
}

func (s settings) scope() *gophercloud.AuthScope {
	scope := &gophercloud.AuthScope{ProjectID: s.get("project_id", "tenant_id")}
	if name := s.get("project_name", "tenant_name"); scope.ProjectID == "" && name != "" {
		scope.ProjectName = name
		scope.DomainID, scope.DomainName = s.domain("project_", "user_")
	}
	return scope
}

// domain returns an ID or a name, never both, which gophercloud refuses.
func (s settings) domain(own, other string) (id, name string) {
	for _, prefix := range []string{own, "", "default_", other} {
		if id := s.get(prefix+"domain_id", prefix+"domain"); id != "" {
			return id, ""
		}
		if name := s.get(prefix + "domain_name"); name != "" {
			return "", name
		}
	}
	return "default", ""
}

func (s settings) transport() (*http.Transport, error) {
	config := &tls.Config{InsecureSkipVerify: s.is("verify", "false", "no", "0") || s.is("insecure", "true", "yes", "1")} //nolint:gosec // only at the user's word
	if path := s.get("cacert"); path != "" {
		pem, err := os.ReadFile(spec.ExpandHome(path))
		if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM(pem) {
			err = errors.New("the file holds no PEM certificate")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.where("cacert"), err)
		}
	}
	if path := s.get("cert"); path != "" {
		pair, err := tls.LoadX509KeyPair(spec.ExpandHome(path), spec.ExpandHome(s.get("key", "cert")))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.where("cert", "key"), err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	transport := http.DefaultTransport.(*http.Transport).Clone() // which honours HTTPS_PROXY
	transport.TLSClientConfig, transport.MaxIdleConnsPerHost = config, readsInFlight+writesInFlight
	return transport, nil
}

// redact removes the login's secrets from text that the cloud or a library wrote.
func (c *Client) redact(text string) string {
	for _, key := range []string{"password", "application_credential_secret", "token", "auth_token"} {
		if secret := c.settings.get(key); secret != "" {
			text = strings.ReplaceAll(text, secret, "********")
		}
	}
	if token := c.provider.Token(); token != "" {
		text = strings.ReplaceAll(text, token, "********")
	}
	return text
}
