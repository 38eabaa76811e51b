"""Rules for secrets known only by their context: in commands, credential files and headers."""

from mindpane_store.text.rule import ASSIGNED, IN_COMMAND, IN_HEADER, PASSWORD, Rule

# Between two words of a command, in a shell or in a JSON list of arguments.
_SPACE = r"""(?:[ \t]{1,20}|\\?",\s{0,40}\\?")"""
# The rest of one command, with its continued lines. An escaped line end reaches a rule as `\ `.
_REST = r"""(?:\\\r?\n|\\{3} |",\r?\n|;(?=\\?["'])|(?!\\ )[^\n|;&]){0,400}?"""
_FLAG = rf"""{_REST}(?<=[\s"'])"""
_NO_VALUE = r"(?![$<`]|\{\{|%[\w(]+[%)]|%[sv]\b|\[redacted|\[erased|\*\*\*)"
_PROSE = (
    r"(?!(?:flag|option|argument|parameter|string|value|and|or|is|to|for|with|in|the|if|when|as"
    r"|true|false|null|none|None|True|False|was|are|not|on|from|instead)s?(?![^\s\"'`.,:;)]))"
)
# It ends before the `:*)` or `)` that closes an entry of a permission list.
_BARE = r"""(?:(?!(?::\*)?\)(?![^\s"'\\,]))[^\s"'`\\;|&<>]){1,200}"""
_DOUBLE = rf"""\\?"{_NO_VALUE}(?![\s,\]}}])([^"\n]{{1,200}}?)\\?\""""
_SINGLE = rf"'{_NO_VALUE}(?![\s,])([^'\n]{{1,200}})'"
_WORD = rf"(?:{_DOUBLE}|{_SINGLE}|{_NO_VALUE}{_PROSE}(?![-=(\[{{])({_BARE}))"
_ANY_WORD = r"""[^\s|;&-][^\s|;&]{0,200}"""


def _after_user(mark: str) -> str:
    """Return the pattern of a word such as `admin:PASSWORD`, where `mark` is the colon."""
    user = rf"""[^\s"'{mark}]{{0,100}}{mark}(?!//){_NO_VALUE}"""
    return rf"""(?:\\?"{user}([^"\n]{{1,200}}?)\\?"|'{user}([^'\n]{{1,200}})'|{user}{_WORD})"""


def _rule(kind: str, keywords: str, pattern: str) -> Rule:
    return Rule(kind, keywords.split(), pattern, is_broad=True, is_positional=True)


def _command(programs: str, arguments: str) -> Rule:
    """Build a rule for a password in the arguments of programs whose names start as given."""
    names = "|".join(programs.split())
    return _rule(
        IN_COMMAND, programs, rf"(?<![\w-])(?:{names})[\w.-]{{0,20}}(?=[\s\"\\]){arguments}"
    )


def _option(flags: str, value: str = _WORD) -> str:
    return rf"{_FLAG}(?:{flags})(?:=|{_SPACE})?{value}"


_LOGS_IN = "docker podman buildah skopeo nerdctl registry oras auth az oc cf argocd fly remote"
_AFTER_A_PROGRAM = "|".join(rf"(?<=\b{program} )" for program in _LOGS_IN.split())
_ECHO = rf"\b(?:echo|printf)(?: -n| '%s(?:\\ )?')?{_SPACE}"
_READS_A_PASSWORD = r"(?:sudo (?:-\w+ )*-\w*S|kinit|passwd|[^\n|;]{0,200}--pass\w+-(?:stdin|fd))"
_SECRET_NAME = r"[\w.:-]{0,60}(?i:password|passwd|secret|token|_key)"
# Commands whose first word alone is too common to look for.
_AFTER_WORDS = {
    "net use": rf"{_FLAG}/user:{_ANY_WORD} (?!/){_WORD}",
    "net user": rf" {_ANY_WORD} (?!/){_WORD}(?= /|\s*$)",
    "mc alias set": rf"(?: {_ANY_WORD}){{3}} {_WORD}",
    "config http-basic": rf"\S+ {_ANY_WORD} {_WORD}",
    "vault login": rf" (?!\w+=){_WORD}(?<=\S{{16}})",
    "gh secret set": _option("-b|--body"),
    "nuget push": _option("-k"),
    "security import": _option("-P"),
    "rclone obscure": rf" {_WORD}",
    "sudo -S": rf"{_REST}<<< ?{_WORD}",
    "mount -": rf"{_REST},pass={_WORD}",
    **dict.fromkeys(("set-initial-password", "reset-admin-password"), rf" {_WORD}"),
    **dict.fromkeys(("setx", "set -x", "set -gx", "user-secrets set"), rf" {_SECRET_NAME} {_WORD}"),
}
_COMMANDS = (
    # With these, a word after a lone `-p` is a database or an archive.
    _command("mysql mariadb 7z unrar", rf"{_FLAG}-p(?!r(?:int[0f]?|une)\b){_WORD}"),
    _rule(IN_COMMAND, "rar", rf"\brar [a-z] {_FLAG}-h?p{_WORD}"),
    _rule(IN_COMMAND, "sshpass", rf"\bsshpass(?:{_SPACE}-v)?{_SPACE}-p{_SPACE}?{_WORD}"),
    _command(
        "mongo cqlsh cypher-shell rabbitmqadmin couchbase-cli mydumper rdesktop evil-winrm ncftp"
        " twine beeline psexec useradd usermod",
        _option("-p"),
    ),
    _rule(IN_COMMAND, "login", rf"(?:{_AFTER_A_PROGRAM})login{_option('-p')}"),
    _command("sqlcmd osql isql tsql bcp ipmitool mosquitto_ zip unzip mssql-cli", _option("-P")),
    _command("redis- valkey- keydb-", _option("-a")),
    _command("redis- valkey- keydb-", rf"{_FLAG}(?i:auth) (?:default )?{_WORD}"),
    _command("ssh-keygen", _option("-N")),
    _command("ssh-keygen", _option("-P")),
    _command("signtool", rf"{_FLAG}/p {_WORD}"),
    _command("winrs cmdkey", rf"{_FLAG}(?:-p|/pass):{_WORD}"),
    _command("pdftk", rf"{_FLAG}(?:input|owner|user)_pw {_WORD}"),
    _command("wpa_passphrase", rf" {_ANY_WORD} {_WORD}"),
    _command("ldap", _option("-w")),
    _command("plink pscp psftp putty", _option("-pw")),
    _command("snmp", _option("-[AX]")),
    _command("freerdp xfreerdp wlfreerdp", rf"{_FLAG}/p:{_WORD}"),
    _command("curl", _option(r"-[a-zA-Z]{0,5}[uU]|--(?:proxy-)?user", _after_user(":"))),
    _command("curl", _option("-E|--cert", _after_user(":"))),
    _command("etcdctl", _option("--user", _after_user(":"))),
    _rule(
        IN_COMMAND,
        "",
        rf"\b(?:https?|xh) {_option('-a|--auth', _after_user(':'))}",
    )._replace(keywords=["http ", "https ", "xh "]),
    _command("skopeo podman buildah", _option(r"--(?:src-|dest-)?creds", _after_user(":"))),
    _command("smbclient smbget rpcclient", _option("-U|--user", _after_user("%"))),
    _command("lftp", _option("-u", _after_user(","))),
    _command("sqlplus expdp impdp sqlldr rman", rf"{_FLAG}\w{{1,60}}/{_NO_VALUE}([^\s\"'@/]+)"),
    _command("openssl", rf"{_FLAG}(?:-k{_SPACE}{_WORD})"),
    _rule(IN_COMMAND, "pass:", rf"(?<=[\s\"'=])pass:{_WORD}"),
    _command("htpasswd", rf" -(?=\w*n)\w*b\w* (?:-\w(?: \d+)? )*{_ANY_WORD} {_WORD}"),
    _command("htpasswd", rf" (?:-\w+ )*-(?!\w*n)\w*b\w* (?:-\w+ )*(?:{_ANY_WORD} ){{2}}{_WORD}"),
    _command("rabbitmqctl", rf" (?:add_user|change_password) {_ANY_WORD} {_WORD}"),
    _command("nmcli mysqladmin", rf"{_FLAG}(?:password|wifi-sec\.psk){_SPACE}{_WORD}"),
    _rule(IN_COMMAND, "-password", rf"\badd-(?:generic|internet)-password{_option('-w')}"),
    *(
        _rule(IN_COMMAND, "", rf"(?<![\w-]){words}{rest}")._replace(keywords=[words.lower()])
        for words, rest in _AFTER_WORDS.items()
    ),
    _rule(IN_COMMAND, "unlock-keychain", rf"\bunlock-keychain{_option('-p')}"),
    _rule(IN_COMMAND, "echo printf", rf"{_ECHO}{_WORD} ?\| ?{_READS_A_PASSWORD}"),
    _rule(IN_COMMAND, "echo printf", rf"{_ECHO}{_after_user(':')} ?\| ?(?:sudo )?chpasswd"),
    _rule(IN_COMMAND, "--password-stdin", rf"--password-stdin{_REST}<<< ?{_WORD}"),
    _rule(
        IN_COMMAND, "convertto-securestring", rf"(?i:ConvertTo-SecureString(?: -String)?) {_WORD}"
    ),
    _rule(
        IN_COMMAND,
        "-pass -pw storepass keypass requirepass",
        r"(?<![\w-])(?:--(?!no-|ask-)(?:\w+-){0,3}(?:pass(?:word|wd|phrase)?|pwd?|requirepass)"
        rf"|-(?:(?:src|dest)?(?:store|key)pass|[pP]assword|(?:store)?passwd))(?:=|{_SPACE})(?!pass:){_WORD}",
    ),
    _rule(
        IN_COMMAND,
        "identified password",
        r"(?:(?i:identified (?:with \w+ )?by|(?:(?<=with )|(?<=encrypted )|(?<=login ))password)"
        rf"|\bPASSWORD) {_SINGLE}",
    ),
    _rule(
        ASSIGNED,
        "-token -secret -key -apikey",
        r"(?<![\w-])--(?:\w+-){0,3}(?:token|secret|(?:api|access|secret|account)-?key)"
        rf"{_SPACE}(?=[^\s]{{12}}){_WORD}",
    ),
    _rule(
        IN_COMMAND,
        "config",
        r"\bconfig(?:ure)? set (?:--?\w+ )*[^\s]{0,100}?"
        rf"(?i:password|_authToken|secret_access_key|session_token) {_WORD}",
    ),
)
_ASSIGN = r"""\\?["']?(?:=|[ \t]=[ \t](?=\\?["'])|:[ \t]?)"""
_FILES = (
    _rule(
        PASSWORD,
        "_pass _pw sshpass dbpass pgpass passphrase rediscli_auth",
        r"(?<![A-Za-z0-9])(?:[A-Z0-9]+_(?:PASS|PWD?)|(?:SSH|DB|PG)PASS|PASSPHRASE|REDISCLI_AUTH"
        rf"|(?:db|smtp|mail|admin|user|root|ssh|auth|redis|become)_(?:pass|pwd?))"
        rf"{_ASSIGN}(?![/~]){_WORD}",
    ),
    _rule(PASSWORD, "password=", rf"PASSWORD=(?:{_DOUBLE}|{_SINGLE}|(?!\.\.\.){_WORD})"),
    _rule(PASSWORD, "password", rf"(?<=\bENV )\w*PASSWORD {_WORD}"),  # A Dockerfile.
    _rule(PASSWORD, "pwd=", rf"(?<=;) ?(?i:pwd)={_WORD}"),  # A connection string.
    _rule(  # .netrc
        PASSWORD,
        "machine default",
        r"\b(?:machine\s+[\w-]+(?:[.:][\w-]+)*|default(?=\s+login))"
        r"(?:[\s\\]+(?:login|account|port) \S+)*"
        rf"[\s\\]+password[ \t]+{_WORD}",
    ),
    _rule(  # .pgpass
        PASSWORD,
        ":543 :6432: :6543: :*:",
        r"(?:(?<![\w.:*-])[\w.-]+|(?<=\*)(?<!:\*))"
        rf":(?:\d{{4,5}}|\*):[A-Za-z_*][\w*-]*:[\w.@*-]+:{_WORD}",
    ),
    _rule(PASSWORD, "requirepass masterauth", rf"(?<![\w-])(?:requirepass|masterauth) {_WORD}"),
    _rule(PASSWORD, "password> passphrase>", rf"(?i:pass(?:word|phrase))>{_NO_VALUE}([^<\n]+)</"),
    _rule(  # Docker's config.json, .npmrc and a kubeconfig.
        PASSWORD,
        'auth" auth\\" _auth client-key-data',
        r"""(?:(?<=")auth\\?": ?\\?"|(?<![A-Za-z])_auth ?= ?"?|client-key-data: )"""
        r"(?=[A-Za-z+/]*[\d=]|[a-z]*[A-Z]\w*[A-Z])([A-Za-z0-9+/]{12,}={0,2})(?![\w.(-])",
    ),
)
_COLON = r"""\\?["']?[ \t]?[:=][ \t]?\\?["']?"""
_CREDENTIAL = r"(?=[A-Za-z._-]*[\d=+/]|[a-z]*[A-Z]\w*[A-Z])([\w.~+/=:-]{8,})"
_SESSION_COOKIE = r"[^\n]{0,300}?(?i:sess|sid|auth|jwt|token)[\w.-]{0,20}=([\w.~+/=%-]{12,})"
_HEADERS = (
    _rule(
        IN_HEADER,
        "authorization",
        rf"(?i:authorization){_COLON}(?:(?i:basic|token|api-?key|key|bot|ntlm|negotiate|ssws|oauth"
        rf"|splunk|geniekey) |(?=[\w-]{{20}})){_CREDENTIAL}",
    ),
    _rule(
        IN_HEADER,
        "-key -auth -pass",
        r"(?i:\bx-(?:\w+-){0,3}(?:auth|pass|(?:auth|api|functions|master|secret|rapidapi)-key)"
        rf"|subscription-key){_COLON}{_CREDENTIAL}",
    ),
    _rule(
        IN_HEADER,
        "cookie",
        rf"(?i:cookie)\\?[\"']?[: ] ?{_SESSION_COOKIE}",
    ),
    _command("curl", rf"{_FLAG}-b {_SESSION_COOKIE}"),
)
RULES = (*_COMMANDS, *_FILES, *_HEADERS)
