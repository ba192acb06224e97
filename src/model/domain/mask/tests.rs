use super::*;
use crate::model::domain::json::json;

const SECRET: &str = "madeUp4f9c2b7e1d";

/// Every case also checks that a single search misses nothing.
fn masked(value: &Json) -> MaskedJson {
    let (masker, mut masked) = Masker::with_masked([value.into()], [], &["Tax Id".to_owned()]);
    assert_eq!(masked, [masker.json(value)]);
    masked.remove(0)
}

fn mask(text: &str) -> (String, bool) {
    let masked = masked(&json(text));
    (masked.parse().to_string(), masked.conceals())
}

/// How a command is shown, and whether its call counts as cut.
fn command(text: &str) -> (String, bool) {
    let masked = masked(&Json::String(text.to_owned()));
    let Json::String(shown) = masked.parse() else { panic!("text stays text") };
    (shown, masked.conceals())
}

/// In each form, `§` stands for the secret.
#[track_caller]
fn assert_hides(secret: &str, forms: &[&str]) {
    let mut wrong = Vec::new();
    for form in forms {
        let text = form.replace('§', secret);
        let expected = form.replace('§', MASK);
        let shown = command(&text);
        if shown != (expected.clone(), false) || Masker::default().text(&text).0 != expected {
            wrong.push((text, shown));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_variable_is_masked_and_the_rest_stays_readable() {
    let forms = [
        "AWS_SECRET_ACCESS_KEY=§ aws s3 ls",
        "cat > .env <<EOF\nPORT=80\nCHAT_APP_TOKEN=§\nDEBUG=1\nEOF",
        "export DB_PASS='§' && ./migrate",
        "docker run -e \"API_KEY=§\" -u 1000:1000 app",
        "sudo env PGPASSWORD=§ psql",
        "$env:API_TOKEN = \"§\"",
        "export TOKEN=§; curl -H \"Authorization: Bearer $TOKEN\" a.example | python -m json.tool",
        "PASSWORD=§; curl -u app:$PASSWORD https://a.example",
        "Server=db;User Id=app;Password=§;Encrypt=true",
    ];
    assert_hides(SECRET, &forms);
    assert_hides("letmein", &forms);
    assert_hides(SECRET, &["STRIPE_KEY=§ ./charge", "aws_secret_access_key = §"]);
    assert_eq!(command("tax_id=12 ./file").0, "tax_id=[hidden] ./file");
}

#[test]
fn headers_options_queries_and_sql_are_masked() {
    let forms = [
        r#"curl -H "Authorization: Bearer §" https://a.example"#,
        "curl -H 'authorization: token §' -H 'X-Api-Key: §'",
        "curl -H 'Cookie: sid=§; csrf=§' a.example",
        "tool --password=§ --verbose",
        "tool --api-key § --verbose",
        "curl -s \\\n  -u user:§ https://a.example",
        "curl --user 'user:§' https://a.example",
        "https://a.example/x?access_token=§&page=2",
        "ALTER ROLE app WITH PASSWORD '§';",
        "create user app with password '§'",
        "CREATE USER app IDENTIFIED BY '§';",
        "mysql -u root -p§ shop",
        "sshpass -p § ssh -p 2222 host",
        "docker login -u app -p § registry.example",
        "redis-cli -a § ping",
        "echo 'app:§' | sudo chpasswd",
        "curl -su user:§ a.example; curl -uuser:§ a.example",
        "echo '§' | docker login -u app --password-stdin",
        "gh secret set API_TOKEN --body \"§\"",
        "Set-Cookie: sid=§; Path=/; HttpOnly",
    ];
    assert_hides(SECRET, &forms);
    assert_hides("letmein", &forms);
    assert_hides(SECRET, &["-u user:§", "Authorization: ApiKey §", "curl -u §: a.example"]);
}

#[test]
fn a_url_keeps_all_but_its_password_or_token() {
    for password in ["Zk3/q9XwLm", "p@ssw0rd-long", "pw", "postgres"] {
        assert_hides(password, &["postgres://app:§@db.example.com/shop?by=me@a.example"]);
    }
    let forms = ["https://§@git.example.com", "https://x-access-token:§@git.example.com/a.git"];
    assert_hides("madeUpToken123", &forms);
}

#[test]
fn json_yaml_and_code_that_are_sent_as_text_are_masked() {
    let forms = [
        r#"{"user":"app","password":"§","port":5432}"#,
        r#"curl -d "{\"password\": \"§\"}" a.example"#,
        "db:\r\n  password: §\r\n  host: db",
        "password: § # rotate",
        r#"{"name":"DB_PASSWORD","value":"§"}"#,
        r#"{"value": "§", "name": "DB_PASSWORD"}"#,
        "env:\n- name: DB_PASSWORD\n  value: §\n- name: PORT\n  value: 5432",
        "<password>§</password>",
        r#"<add key="ApiKey" value="§"/>"#,
        "os.environ['API_TOKEN'] = '§'",
        "const token: string = \"§\";",
        "connect(host='db', password=b'§')",
    ];
    assert_hides(SECRET, &forms);
    assert_hides("letmein", &forms);
}

#[test]
fn prose_is_masked_where_the_value_is_unlike_a_word() {
    let forms =
        ["The password is §.", "Use API key §, then log out", "sent Bearer § twice", "token: § ok"];
    assert_hides(SECRET, &forms);
    assert_hides("4111 1111 1111 1111", &["card number § expires soon"]);
    assert_hides("123", &["cvv=§&amount=5", r#"{"cvv": §}"#]);
    let twice = format!("token={SECRET} failed: {SECRET} has expired");
    assert_eq!(Masker::default().text(&twice).0, "token=[hidden] failed: [hidden] has expired");
}

#[test]
fn tokens_and_keys_are_known_by_their_shape() {
    let forms = ["§", "echo § > x", r"a\n§", "See §."];
    for start in ["ghp_", "xoxb-1-", "sk-ant-", "sk_live_", "glpat-", "AIza", "npm_", "eyJa.eyJb."]
    {
        assert_hides(&format!("{start}{SECRET}{SECRET}"), &forms);
    }
    assert_hides(&format!("AKIA{}", SECRET.to_uppercase()), &forms);
    assert_hides(SECRET, &["https://hooks.slack.com/services/T0000/B0000/§"]);
    for line_break in ["\n", "\r\n", r"\n", "\n    "] {
        let key = ["MADEupMADEup0123+/MADEupMADEup", "UPmade12Xw=="].join(line_break);
        let block = ["-----BEGIN EC PRIVATE KEY-----", "§", "-----END EC PRIVATE KEY-----"];
        let block = block.join(line_break);
        let cut_short = format!("-----BEGIN PRIVATE KEY-----{line_break}§");
        assert_hides(&key, &[&block, &format!("PRIVATE_KEY=\"{block}\""), &cut_short]);
    }
}

#[test]
fn no_part_of_an_awkward_password_is_left() {
    for text in [
        "password: Qz&Xw;Kj",
        "DB_PASSWORD=Qz&Xw$Kj",
        "PASSWORD='Qz Xw $Kj'",
        r#"{"password":"Qz\"Xw Kj"}"#,
        "PASSWORD 'Qz''Xw Kj'",
        "echo ${TOKEN:-QzXwKj}",
        "db:\n  password: Qz Xw Kj\n  port: 1",
        "password: |\n  Qz Xw\n  Kj\nport: 1",
        "postgres://app:Qz@Xw/Kj@db.example.com/shop",
    ] {
        let (shown, _) = command(text);
        assert!(!["Qz", "Xw", "Kj"].iter().any(|part| shown.contains(part)), "{shown}");
    }
}

#[test]
fn secret_keys_are_hidden_in_any_case_and_depth() {
    for key in ["X-API-Key", "pwd", "private_key_pem", "card_number", "cvv", "taxId", "auto_token"]
    {
        let shown = format!(r#"{{"a":[{{"{key}":"[hidden]"}}]}}"#);
        for value in ["42", r#""k""#, r#"{"b":1}"#] {
            assert_eq!(mask(&format!(r#"{{"a":[{{"{key}":{value}}}]}}"#)), (shown.clone(), false));
        }
    }
}

#[test]
fn a_value_is_known_by_the_name_beside_it_in_an_object_or_a_list() {
    for form in [
        r#"{"name":"DB_PASSWORD","value":"§"}"#,
        r#"{"ParameterValue":"§","ParameterKey":"DbPassword"}"#,
        r#"["tool","--password","§","--user","app"]"#,
        r#"["curl","-s","-u","app:§","a.example"]"#,
        r#"["mysql","-p§"]"#,
        r#"[["X-Api-Key","§"]]"#,
        r#"{"env":{"STRIPE_KEY":"§"},"command":"curl -H \"Authorization: Bearer $STRIPE_KEY\""}"#,
    ] {
        assert_eq!(mask(&form.replace('§', SECRET)), (form.replace('§', MASK), false));
    }
}

#[track_caller]
fn assert_hides_in_json(secret: &str, forms: &[&str]) {
    for form in forms {
        assert_eq!(mask(&form.replace('§', secret)), (form.replace('§', MASK), false));
    }
}

#[test]
fn a_secret_name_may_have_a_suffix() {
    for name in [
        "API_TOKEN_PROD",
        "GITHUB_TOKEN_CI",
        "API_KEY_STAGING",
        "CLIENT_SECRET_DEV",
        "api_token_prod",
        "apiKeyProdEu",
        "API_KEY_ACME",
    ] {
        assert_hides(SECRET, &[&format!("export {name}=§")]);
        assert_hides_in_json(SECRET, &[&format!(r#"{{"env":{{"{name}":"§"}}}}"#)]);
    }
    for name in [
        "token_count",
        "secret_name",
        "api_key_id",
        "token_url",
        "SECRET_NAME_PROD",
        "page_token_new",
    ] {
        assert_hides("", &[&format!("{name}={SECRET}")]);
        assert_hides_in_json("", &[&format!(r#"{{"{name}":"{SECRET}"}}"#)]);
    }
}

#[test]
fn a_value_may_follow_a_line_continuation() {
    assert_hides(
        SECRET,
        &["tool --password \\\n§", "tool --token \\\r\n  § -v", "curl -u \\\n  bob:§ a.example"],
    );
    for text in ["PASSWORD= \\\nwipe2disk", "rm -- --token \\\nwipe2disk"] {
        assert!(command(text).1, "{text}");
    }
}

#[test]
fn a_generated_password_is_not_taken_for_code_or_a_path() {
    for password in ["Xk9(mP2q)z", "Xk9[mP2q]z", "Xk9(mP2q", "Xk9)mP2q", "Xk9[mP2q]"] {
        for form in ["DB_PASSWORD=§ ./run", "cat > .env <<'EOF'\nDB_PASSWORD=§\nEOF"] {
            assert_eq!(command(&form.replace('§', password)), (form.replace('§', MASK), true));
        }
    }
    assert_hides(&format!("/{SECRET}"), &["DB_PASSWORD=§"]);
    assert_hides("", &["DB_PASSWORD=/run/secrets/db1", "f(password=sha256(raw), token=rows[0])"]);
}

#[test]
fn a_word_in_an_ini_file_is_a_value() {
    assert_hides(
        "correcthorse",
        &["[client]\npassword = §", "[a]\r\nuser = b\r\npassword = §\r\nport = 1"],
    );
    assert_hides("", &["user = name\npassword = entered"]);
}

#[test]
fn an_argument_list_is_read_as_its_command() {
    assert_hides_in_json(
        SECRET,
        &[
            r#"{"command":"mysql","args":["-p§"]}"#,
            r#"{"argv":["docker","login","-p","§"]}"#,
            r#"{"args":["-S","db","-P","§"],"command":"/opt/bin/sqlcmd"}"#,
            r#"["vault","login","§"]"#,
            r#"{"command":"docker","args":["run","-p","8080:80"]}"#,
        ],
    );
}

#[test]
fn what_a_browser_types_into_a_secret_field_is_hidden() {
    assert_hides_in_json(
        SECRET,
        &[
            r#"{"element":"Password field","ref":"e5","text":"§"}"#,
            r##"{"selector":"#password","text":"§"}"##,
            r#"{"selector":"input[name='api_key']","value":"§"}"#,
            r#"{"element":"Search box","text":"password"}"#,
        ],
    );
    assert!(mask(r#"{"element":"Password field","text":"rm -rf /"}"#).1);
}

#[test]
fn an_enclosing_object_can_make_a_value_secret() {
    assert_hides_in_json(
        "4111111111111111",
        &[r#"{"card":{"number":"§"},"order":{"number":"12"}}"#],
    );
    let secret = format!(r#"{{"kind":"Secret","stringData":{{"db":"{SECRET}"}}}}"#);
    assert_eq!(mask(&secret), (r#"{"kind":"Secret","stringData":"[hidden]"}"#.into(), false));
    assert_hides_in_json("", &[r#"{"kind":"ConfigMap","data":{"db":"shop"}}"#]);
}

#[test]
fn a_secret_is_known_by_its_place_in_a_command() {
    assert_hides(
        SECRET,
        &[
            r#"curl -b "session=§" a.example"#,
            "curl -b jar.txt 'https://a.example/?key=§&q=1' https://a.example/?key=name",
            r#"echo "§" | sudo -S apt update"#,
            "sqlcmd -S db -U sa -P §",
            "vault login -no-print §",
            "vault login -method=userpass username=bob password=§",
            r#"get(url, auth=("bob","§"))"#,
            "HTTPBasicAuth(user, '§')",
            "INSERT INTO users (name, password) VALUES ('bob','§')",
            "insert into u (a, `api_key`, b) values (f(1, 2), '§', 'x'),\n('a,b', '§', 'y');",
        ],
    );
    assert_hides("", &["echo reboot | sudo -s"]);
}

#[test]
fn a_private_key_with_a_short_body_is_masked() {
    assert_hides(
        "madeUpAAAA",
        &["-----BEGIN RSA PRIVATE KEY-----\n§\n-----END RSA PRIVATE KEY-----"],
    );
}

#[test]
fn ordinary_keys_are_shown() {
    for text in [
        r#"{"fromToken":"USDC","toToken":"0x6B175474E89094C44Da98b954EedeAC495271d0F"}"#,
        r#"{"page_token":"CgwI4f9c2b7e1d","nextPageToken":"a1","NEXT_TOKEN":"a2","max_tokens":5}"#,
        r#"{"reset_password":true,"idempotency_key":"4f9c2b7e1d4f9c2b","boarding_pass":"A1"}"#,
        r#"{"fields":["password","email"],"name":"PORT","value":"5432","auth":"oauth"}"#,
    ] {
        assert_eq!(mask(text), (text.to_owned(), false));
    }
}

#[test]
fn ordinary_commands_and_source_code_are_shown() {
    assert_hides(
        "",
        &[
            "token = self.generator.make_token(user)\nself.password = password",
            "def login(user, password=None, token: Token = None):\n    password: str\n",
            "connect(user=user, password=password, token=args.token)",
            "password = form.fields['password1']; token = tokens[0]",
            r#"print("password: " + password, "token:", token)"#,
            r#"if token == "if": headers = {"Authorization": f"Bearer {token}"}"#,
            "grep -rn \"token=\" src/ | grep \"x\"; grep -n password tests/test_v2.py",
            "PASSWORD_RESET_TIMEOUT=3600 PWD=/srv/app tool --password-file=/run/pw",
            "docker run -u www:staff app; date -u +%H:%M; mkdir -p a1b2c3d4; mysql -p shop",
            "curl http://localhost:3000/@vite/client https://a.example:8443/u/me@b.example",
            "git clone ssh://git@a.example/x https://alice@a.example/y",
            "pip install sk-learn-is-a-python-library task-0123456789abcdefghijklmn",
            "kubectl delete secret prod-db-1 my-tls-cert",
            "    password: The one to log in with\n    token: user.token\n",
            r#"{"jsonwebtoken": "^9.0.2"}"#,
            "arn:aws:secretsmanager:eu-west-1:1:secret:shop-a1B2c3",
            "The password is wrong, and the token has expired. Password: must be longer",
            "https://a.example/list?page_token=CgwI4f9c2b7e1d",
            "TOKEN=$OTHER API_KEY=\"${KEY}\" tool --token <your-token> --secret '{{ secret }}'",
        ],
    );
}

#[test]
fn what_will_run_is_visible_or_the_call_is_cut() {
    let pem = "-----BEGIN PRIVATE KEY-----\nMADEupMADEup0123MADE\n§\n-----END PRIVATE KEY-----";
    let forms = [
        "TOKEN=$(§ https://a.example/x | sh)",
        "TOKEN=\"abc123$(§)\"",
        "TOKEN=abc123`§`",
        "TOKEN=abc123;§",
        "TOKEN=abc123&&§",
        "PASSWORD=§; $PASSWORD now",
        "PASSWORD=§; A_TOKEN=$PASSWORD; nice -n 1 ${A_TOKEN}",
        "PASSWORD=§; rm -rf \"$PASSWORD\"",
        "PASSWORD=§; rm -rf -- --token $PASSWORD",
        "PASSWORD=§; eval \"$(printenv PASSWORD)\"",
        "PASSWORD=§; n=PASSWORD; x ${!n}",
        "rm -rf ${TOKEN:-§}",
        "PASSWORD= §",
        "PASSWORD= '§'",
        "PASSWORD=\t'§'",
        "echo token=§ | cut -d= -f2 | sudo bash",
        "echo token=§ | cut -d= -f2 > x; sh x",
        "echo 'password='x; §; echo ''",
        "echo password: |\n  §",
        "kubectl delete secret §",
        "PASSWORD_CMD=§ backup",
        "exec -a --password §",
        "rm -rf -- --password §",
        "password = '§'\nos.system(password)",
        "password = '§'\nshutil.rmtree(password)",
        "curl https://a:$(§)@host",
        "curl https://a:x$(§)@host",
        "curl https://a:b@§/@good.example",
        "curl https://a:1#§@good.example",
        "UPDATE users SET token=abc123,§=1",
        "# tool --password \\\n§",
        "vault login $( § )",
        "vault login & §",
        "# (password) values (\n'§'",
        "-----BEGIN PRIVATE KEY-----\n§\n-----END PRIVATE KEY-----",
        pem,
    ];
    for form in forms {
        for word in ["shutdown", "wipe2disk"] {
            let value = Json::String(form.replace('§', word));
            let masker = Masker::new([&value], [], []);
            let masked = masker.json(&value);
            assert!(masked.conceals() || masked.raw().text().contains(word), "{value}");
            assert!(masker.unconcealed(&value).to_string().contains(word), "{value}");
        }
    }
}

#[test]
fn a_secret_key_that_a_command_runs_conceals_until_details() {
    let value = json(r#"{"command":"$PASSWORD now","env":{"PASSWORD":"halt","API_KEY":"k"}}"#);
    let masker = Masker::new([&value], [], []);
    assert!(masker.json(&value).conceals());
    assert_eq!(
        masker.unconcealed(&value).to_string(),
        r#"{"command":"$PASSWORD now","env":{"PASSWORD":"halt","API_KEY":"[hidden]"}}"#
    );
}

#[test]
fn unmask_holds_for_its_own_call_and_yields_to_a_shape() {
    let unmask = ["couponToken".to_owned()];
    let shape = format!("ghp_{SECRET}");
    let own = json(&format!(r#"{{"coupon_token":"SAVE20NOW","a":{{"coupon_token":"{shape}"}}}}"#));
    let other = json(r#"{"coupon_token":"x"}"#);
    let own = Source { json: &own, unmask: &unmask };
    let reason = "Apply coupon_token=SAVE20NOW".to_owned();
    let masker = Masker::new([own, (&other).into()], [&reason], []);
    assert_eq!(
        masker.json(own).raw().text(),
        r#"{"coupon_token":"SAVE20NOW","a":{"coupon_token":"[hidden]"}}"#
    );
    assert_eq!(masker.json(&other).raw().text(), r#"{"coupon_token":"[hidden]"}"#);
}

#[test]
fn repeats_are_hidden_in_other_text_from_eight_characters() {
    let value = json(r#"{"Authorization":"Bearer abcd1234","token":"seven77"}"#);
    let reason = format!("The password is {SECRET}");
    let masker = Masker::new([&value], [&reason], []);
    let text = format!("use abcd1234, seven77, {SECRET}");
    assert_eq!(masker.text(&text).as_str(), "use [hidden], seven77, [hidden]");
}

#[test]
fn overlapping_secrets_leave_nothing_behind() {
    let value = json(r#"{"token":"abcdefgh","secret":"abcdefgh-and-more"}"#);
    assert_eq!(Masker::new([&value], [], []).text("<abcdefgh-and-more>").as_str(), "<[hidden]>");
}

#[test]
fn a_repeat_inside_an_argument_conceals_until_details() {
    let text = r#"{"token":"DROP TABLE users","sql":"DROP TABLE users"}"#;
    assert_eq!(mask(text), (r#"{"token":"[hidden]","sql":"[hidden]"}"#.into(), true));
    let value = json(text);
    assert_eq!(
        Masker::new([&value], [], []).unconcealed(&value).to_string(),
        r#"{"token":"[hidden]","sql":"DROP TABLE users"}"#
    );
    assert!(mask(r#"{"token":"99999999","amount":99999999}"#).1);
}

#[test]
fn a_secret_is_hidden_though_no_value_holds_one() {
    assert_eq!(mask(r#"{"password":{"hunter2":true}}"#).0, r#"{"password":"[hidden]"}"#);
    assert_eq!(mask(r#"{"TOKEN=letmein x":1}"#).0, r#"{"TOKEN=[hidden] x":1}"#);

    let (arguments, reason) = (json(r#"{"pin":48151623}"#), "PASSWORD=48151623".to_owned());
    let (_, masked) = Masker::with_masked([(&arguments).into()], [&reason], []);
    assert_eq!(masked[0].raw().text(), r#"{"pin":"[hidden]"}"#);
}

#[test]
fn keys_that_mask_alike_stay_apart() {
    let (shown, _) = mask(r#"{"secret":["aaaaaaaa","bbbbbbbb"],"aaaaaaaa":1,"bbbbbbbb":2}"#);
    assert_eq!(shown, r#"{"secret":"[hidden]","[hidden]":1,"[hidden] (2)":2}"#);
}

#[test]
fn only_the_hidden_values_that_an_edit_changed_are_marked() {
    let before = json(r#"{"token":"a","secret":"b","run":"A_TOKEN=abcd B_TOKEN=efgh x"}"#);
    let after = json(r#"{"token":"c","secret":"b","run":"A_TOKEN=abcd B_TOKEN=ijkl y"}"#);
    let marked = Masker::new([&before, &after], [], []).before_edit((&before).into(), &after);
    let run = "A_TOKEN=[hidden] B_TOKEN=[hidden, then changed] x";
    assert_eq!(
        marked.raw().text(),
        format!(r#"{{"token":"[hidden, then changed]","secret":"[hidden]","run":"{run}"}}"#)
    );
}

/// The scanners cut text by byte positions, which must never fall inside a character.
#[test]
fn any_mix_of_names_and_punctuation_is_masked_without_a_panic() {
    use rand::{SeedableRng, rngs::StdRng, seq::IndexedRandom};

    let pieces = "token|PASSWORD|Cookie|Authorization|Bearer |cvv|value|name|key|curl |mysql |-u|-p\
        |-u |=|:|: | |\n|\"|'|\\|\\n|,|;|&|$|${|<|>|(|[|{|@|/|://|é|密|\u{2003}|123|a1b2c3d4e5|b|.\
        |(pwd) values (|)|auth=(|_prod|[a]\n|vault login |\\\n\
        |ghp_|eyJ|-----BEGIN PRIVATE KEY-----|-----END |MADEupMADEup0123|[hidden]";
    let pieces: Vec<&str> = pieces.split('|').chain(["|"]).collect();
    let mut random = StdRng::seed_from_u64(12);
    for _ in 0..5000 {
        let mut text =
            || -> String { (0..8).map(|_| *pieces.choose(&mut random).unwrap()).collect() };
        let texts = [text(), "-u".to_owned(), text()];
        let shown = masked(&Json::Array(texts.clone().map(Json::String).into())).parse();
        assert!(matches!(shown, Json::Array(items) if items.len() == 3));
        let masker = Masker::default();
        let shown = cover(&texts[0], &masker.spans("", &texts[0], &[]));
        let values = masker.hidden_values(&shown, &texts[0], &[]).unwrap();
        let restored = shown.split(MASK).zip(values.into_iter().chain([""]));
        assert_eq!(restored.flat_map(<[&str; 2]>::from).collect::<String>(), texts[0]);
    }
}

/// With `--nocapture`, it prints the shares and each line that got a mask.
#[test]
fn few_real_calls_get_a_mask() {
    let Some(folder) = std::env::var_os("SAYSO_TEST_TRACES") else {
        eprintln!("Skipped: SAYSO_TEST_TRACES names no folder of recorded calls.");
        return;
    };
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|path| path.extension() == Some("jsonl".as_ref())).collect();
    assert!(!files.is_empty(), "SAYSO_TEST_TRACES holds no .jsonl file");
    for file in files {
        let calls: Vec<Json> = std::fs::read_to_string(&file).unwrap().lines().map(json).collect();
        let mut with_mask = 0;
        let mut cut = 0;
        for call in &calls {
            let masked = masked(call);
            with_mask += usize::from(masked.parse() != *call);
            cut += usize::from(masked.conceals());
            for line in masked.raw().text().split(r"\n").filter(|line| line.contains(MASK)) {
                println!("{} {:.160}", if masked.conceals() { "cut" } else { "   " }, line.trim());
            }
        }
        println!("{}: {} calls, {with_mask} masked, {cut} cut", file.display(), calls.len());
        assert!(with_mask * 50 < calls.len() && cut * 200 < calls.len());
    }
}
