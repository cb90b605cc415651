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
	"regexp"
	"strings"

	"berth/internal/spec"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
)

// Connect logs in. If debug is not nil, it gets a line for each request.
func Connect(ctx context.Context, cluster *spec.Cluster, debug func(string)) (*Client, error) {
	s, err := loadSettings(cluster.Cloud, cluster.Region)
	if err != nil {
		return nil, err
	}
	options, blame, err := s.authOptions()
	if err != nil {
		return nil, err
	}
	keystone, err := keystoneURL(s.inRegion(s.get("auth_url")))
	if err != nil {
		return nil, fmt.Errorf("%s %w", s.where("auth_url"), err)
	}
	options.IdentityEndpoint = keystone.String()
	transport, err := s.transport()
	if err != nil {
		return nil, err
	}
	c := &Client{cluster: cluster.Name, settings: s, provider: &gophercloud.ProviderClient{}}
	c.identity = withoutCredentials(keystone)
	c.cloudName = cmp.Or(s.cloud, keystone.Hostname())
	c.provider.UseTokenLock()
	c.provider.UserAgent.Prepend("berth")
	c.provider.HTTPClient = http.Client{Transport: logged{transport, debug}, CheckRedirect: checkRedirect, Timeout: requestDeadline}
	if err := c.login(ctx, options, blame); err != nil {
		return nil, err
	}
	if s.method() != byToken {
		c.provider.ReauthFunc = func(ctx context.Context) error { return c.authenticate(ctx, options) }
	}
	token, _ := c.provider.GetAuthResult().(interface {
		ExtractProject() (*tokens.Project, error)
		ExtractServiceCatalog() (*tokens.ServiceCatalog, error)
	})
	project, err := token.ExtractProject()
	if err != nil || project == nil || project.ID == "" {
		return nil, fmt.Errorf("the login has no project; set one of %s", s.where("project_id", "project_name"))
	}
	if err := s.checkProject(project); err != nil {
		return nil, err
	}
	c.project = project.ID
	c.projectName = project.Name
	catalog, err := token.ExtractServiceCatalog()
	if err != nil {
		return nil, fmt.Errorf("reading the service catalog: %w", err)
	}
	c.makePollers()
	return c, c.findServices(catalog.Entries)
}

var keystoneVersion = regexp.MustCompile(`(/v[0-9.]+(/auth(/tokens)?)?)?/*$`)

// keystoneURL returns the root of the v3 API, whichever version auth_url has.
func keystoneURL(authURL string) (url.URL, error) {
	address, err := parseServiceURL(authURL)
	if err != nil {
		return url.URL{}, err
	}
	path := keystoneVersion.ReplaceAllString(address.Path, "") + "/v3"
	return url.URL{Scheme: address.Scheme, User: address.User, Host: address.Host, Path: path}, nil
}

// parseServiceURL checks a URL from the settings. Its errors follow the setting's name, and quote nothing.
func parseServiceURL(text string) (*url.URL, error) {
	if strings.Contains(text, "{") {
		return nil, errors.New("has a placeholder that is not filled; only {region_name} is, if a region is set")
	}
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return nil, errors.New("must be a URL that starts with https://")
	}
	return address, nil
}

func withoutCredentials(address url.URL) string { return origin(&address) + address.EscapedPath() }

// authenticate gets the provider a token. gophercloud's own function for this cuts auth_url at the first v that a digit
// follows, as in /dev1/identity.
func (c *Client) authenticate(ctx context.Context, options gophercloud.AuthOptions) error {
	// A provider of its own neither sends the old token nor answers a 401 by logging in again.
	keystone := &gophercloud.ServiceClient{
		ProviderClient: &gophercloud.ProviderClient{HTTPClient: c.provider.HTTPClient, UserAgent: c.provider.UserAgent},
		Endpoint:       options.IdentityEndpoint + "/",
	}
	tokenIsReady := options.TokenID != "" && *options.Scope == gophercloud.AuthScope{}
	if tokenIsReady {
		keystone.SetToken(options.TokenID)
		return c.provider.SetTokenAndAuthResult(tokens.Get(ctx, keystone, options.TokenID))
	}
	return c.provider.SetTokenAndAuthResult(tokens.Create(ctx, keystone, &options))
}

func (c *Client) login(ctx context.Context, options gophercloud.AuthOptions, blame []string) error {
	tries := 0
	err := retry(ctx, func() error {
		err := c.explain("Keystone", c.authenticate(ctx, options))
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

func (s settings) transport() (*http.Transport, error) {
	yes, no := []string{"true", "yes", "on", "1"}, []string{"false", "no", "off", "0"}
	config := &tls.Config{InsecureSkipVerify: s.is("verify", no...) || s.is("insecure", yes...)} //nolint:gosec // only at the user's word
	authorities := "cacert"
	if s.get("cacert") == "" && s.get("verify") != "" && !s.is("verify", yes...) && !s.is("verify", no...) {
		authorities = "verify" // which the openstack client then takes for a path
	}
	file := func(keys ...string) string { return spec.ExpandHome(s.inRegion(s.get(keys...))) }
	if s.get(authorities) != "" {
		pem, err := os.ReadFile(file(authorities))
		if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM(pem) {
			err = errors.New("the file holds no PEM certificate")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.where(authorities), err)
		}
	}
	if s.get("cert") != "" {
		pair, err := tls.LoadX509KeyPair(file("cert"), file("key", "cert"))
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
	for _, key := range secretKeys {
		if secret := c.settings.get(key); secret != "" {
			text = strings.ReplaceAll(text, secret, "********")
		}
	}
	if token := c.provider.Token(); token != "" {
		text = strings.ReplaceAll(text, token, "********")
	}
	return text
}
