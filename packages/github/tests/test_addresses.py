import pytest

from miyabi_github.addresses import parse_remote, site_of


@pytest.mark.parametrize(
    ("url", "site"),
    [
        ("https://github.com/vercel/next.js", "https://github.com"),
        ("https://GitHub.com/vercel/next.js.git/", "https://github.com"),
        ("https://user:p@ss@github.com/vercel/next.js.git", "https://github.com"),
        ("git@github.com:vercel/next.js.git", "https://github.com"),
        ("github.com:/vercel/next.js", "https://github.com"),
        ("ssh://git@git.example.org:2222/vercel/next.js.git", "https://git.example.org"),
        ("git://git.example.org/vercel/next.js", "https://git.example.org"),
        ("http://git.example.org:3000/gitea/vercel/next.js.git", "http://git.example.org:3000/gitea"),
        ("http://[::1]:3000/vercel/next.js", "http://[::1]:3000"),
    ],
)
def test_dots_git_endings_ports_ssh_and_scp_forms_all_parse(url, site):
    address = parse_remote(url)
    assert (address.site, address.owner, address.name) == (site, "vercel", "next.js")


@pytest.mark.parametrize(
    "url", ["/srv/git/a/b.git", "../a/b", "file:///a/b", "C:/a/b", "https://host/alone", ""]
)
def test_paths_are_no_address(url):
    assert parse_remote(url) is None


@pytest.mark.parametrize(
    ("url", "api"),
    [
        ("ssh://git@ssh.github.com:443/a/b", "https://api.github.com"),
        ("git@github.com-work:a/b", "https://api.github.com"),
        ("https://octo.ghe.com/a/b", "https://api.octo.ghe.com"),
        ("https://github.com.example.org/a/b", None),
        ("https://github.com@example.org/a/b", None),
        ("https://notgithub.com/a/b", None),
    ],
)
def test_only_githubs_own_hosts_are_taken_for_github(url, api):
    assert parse_remote(url).github_api == api


@pytest.mark.parametrize(
    ("api", "site"),
    [
        ("https://api.github.com/", "https://github.com"),
        ("https://api.octo.ghe.com", "https://octo.ghe.com"),
        ("https://api.example.org/api/v3", "https://api.example.org"),
        ("http://example.org:3000/git/api/v1", "http://example.org:3000/git"),
    ],
)
def test_the_site_follows_from_the_api(api, site):
    assert site_of(api) == site
