"""Passwords that only their place gives away are masked and listed."""

import json

import pytest

from mindpane_store.care.leaks.reading import in_file
from mindpane_store.text.masking import MASK, masked, redact, redacted_value, secrets_in
from support.secrets import noise

PASSWORD = "Tr0ub4" + "dor3xQ"
PLACES = """
mysql -u root -p{} prod
/usr/bin/mysqldump -h db -p'{}' prod > out.sql
docker exec db mariadb -e "select 1;" -p"{}"
mysql -u root \\\\n  -p{} prod
Bash(mysql -p{}:*)
Bash(redis-cli -a {})
sshpass -p {} ssh -p 2222 db
sshpass -p'{}' scp a b
curl -u admin:{} https://shop.test
curl -sSu "admin:{}" https://shop.test
curl https://shop.test --user=admin:{}
curl --proxy-user 'me:{}' https://shop.test
http -a me:{} shop.test
wget --http-password={} https://shop.test
docker login -u me --password {}
docker login -u me -p {} registry.test
az login -u me -p {}
helm registry login r.test -u me -p {}
echo {} | docker login -u me --password-stdin
echo '{}' | sudo -S ls
echo "root:{}" | chpasswd
redis-cli -h cache -a {} ping
mongosh -u me -p {}
sqlcmd -S db -U sa -P {}
ldapsearch -x -D cn=admin -w {}
smbclient //host/share -U me%{}
lftp -u me,{} host
sqlplus scott/{}@orcl
unzip -P {} a.zip
7z x -p{} a.7z
openssl pkcs12 -in a.p12 -passin pass:{}
keytool -list -storepass {}
gpg --batch --passphrase {} a.gpg
htpasswd -bc users me {}
htpasswd -nb me {}
rabbitmqctl add_user me {}
mosquitto_pub -u me -P {} -t a
aws configure set aws_secret_access_key {}
twine upload -u me -p {} dist/a.whl
ssh-keygen -t ed25519 -N '{}' -f key
curl --cert me.p12:{} https://shop.test
curl -b 'theme=dark; session={}' https://shop.test
redis-cli AUTH {}
net user me {} /add
gh secret set DEPLOY --body {}
poetry config http-basic.pypi me {}
sudo -S ls <<< {}
set -x PGPASSWORD {}
ENV DB_PASSWORD {}
create role me login password '{}';
CREATE USER me IDENTIFIED BY '{}';
ALTER ROLE me WITH PASSWORD '{}';
["db-mcp", "--pass", "{}"]
["mysql","-u","root","-p{}"]
export DB_PASS={}
MYSQL_PWD={} mysql
PGPASSWORD='{}' psql
SMTP_PASS: {}
Server=db;Uid=me;Pwd={};
machine api.shop.test login me password {}
machine api.shop.test\\n  login me\\n  password {}
db.internal:5432:shop:me:{}
*:*:*:me:{}
requirepass {}
<password>{}</password>
{{"auths": {{"r.test": {{"auth": "{}"}}}}}}
//r.test/:_auth={}
Authorization: Basic {}
-H "Proxy-Authorization: token {}"
{{"Authorization": "Basic {}"}}
X-Auth-Key: {}
Cookie: theme=dark; sessionid={}
"""
HARMLESS = """
mysql -u root -p shop_2026
mysql -u root -p$DB_PASSWORD -P3306 && mkdir -p build2026
docker run -p 8080:8080 -u 1000:1000 mysql
find /var/lib/mysql -print
ssh-keygen -t ed25519 -N "" -f key2026
Run vault login first, and the net user count goes up.
ssh -p 222222 host; cp -p a1b2c3d4 b
curl -u "$USER:$TOKEN" https://shop.test
docker login --password-stdin registry.test
Use the --password flag, or --password <password>.
--- PASS: TestExport2 (0.00s)
OLDPWD=/home/me2 PWD=/home/me2/shop
Authorization: required
the machine has a password manager
"""


@pytest.mark.parametrize("place", PLACES.strip().splitlines())
def test_a_password_is_masked_and_listed(place):
    text = place.replace("\\n", "\n").format(PASSWORD)
    assert redact(text) == text.replace(PASSWORD, "[redacted]")
    assert PASSWORD not in redact(record := json.dumps({"command": text, "id": "a1b2c3d4"}))
    assert [text[found.start : found.end] for found in secrets_in(text)] == [PASSWORD]
    assert [*in_file(record.encode(), "log.jsonl")] == [PASSWORD.encode()]


def test_a_password_in_a_json_value_is_masked_by_its_neighbours():
    def call(password):
        headers = {"Authorization": f"Basic {password}"}
        return {"command": ["curl", "-u", f"me:{password}", "host"], "sent": headers, "n": []}

    assert redacted_value(call(PASSWORD)) == call("[redacted]")
    assert masked(call(PASSWORD)["command"]) == call(MASK)["command"]


def test_a_quoted_password_goes_whole():
    password = "c0rrect (horse); b&ttery"
    for place in ("mysql -p'{}' shop", 'curl -u "me:{}" host', "DB_PASSWORD='{}'"):
        text = place.format(password)
        assert redact(text) == place.format("[redacted]")
        assert [text[found.start : found.end] for found in secrets_in(text)] == [password]


@pytest.mark.parametrize("text", HARMLESS.strip().splitlines())
def test_other_arguments_stay(text):
    assert redact(text) == text and not secrets_in(text)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "fields",
    [
        {"url": "http://localhost:8080", "email": "me2026@shop.test"},
        {"command": "mysql -u root -p", "id": PASSWORD},
        {"command": "mysql shop", "flags": f"x -p{PASSWORD}"},
        {"text": "-----BEGIN RSA PRIVATE" + " KEY-----", "signature": noise(90)},
        {"tool": "datadog", "sha": noise(40, 1, "0123456789abcdef")},
    ],
)
def test_no_rule_matches_across_two_fields(fields, indent):
    text = json.dumps(fields, indent=indent, separators=None if indent else (",", ":"))
    for data in (text, json.dumps({"result": text})):
        assert not in_file(data.encode(), "log.json")
        assert [*fields.values()][1] in redact(data)


def test_a_ci_cache_key_is_no_secret():
    digest = noise(64, 2, "0123456789abcdef")
    for line in (
        f"Cache restored from key: tools-v0-linux-x64-{digest}",
        f"Cache not found for input keys: Linux-node-{digest}",
        f"Cache saved with the key: go1-{noise(30)}",
        f"key: v2-dependencies-{digest[:32]}",
        f"  key: v1-npm-{digest[:40]}",
    ):
        assert not secrets_in(line) and redact(line) == line
    assert secrets_in(f"cache server api key: {noise(30)}")
