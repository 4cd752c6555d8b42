"""Which sentences are one rule, which clash, and which only look alike."""

import pytest

from stilltrue.memory import likeness, sentences, topics


def relation(one, other):
    plain = [sentences.plain(text) for text in (one, other)]
    own, others = map(topics.of_statement, plain)
    if any(others.get(topic, value) != value for topic, value in own.items()):
        return "clash"
    if len({topics.of_wording(each)[0] for each in plain}) == 1:
        return "same"
    return "alike" if likeness.alike({"a": one, "b": other}, {"b"})["b"] else "distinct"


SAME = """
Always run the linter before committing | Be sure to execute `make lint` prior to every commit.
Run the tests before you push | Before pushing, always run the test suite
Never commit the .env file | Don't commit the `.env` file!
Use pnpm to install dependencies | Install deps with pnpm
Run the formatter before a push | You should run format checks before each push
Use pnpm instead of npm | Always use pnpm, not npm
コミットの前にテストを実行する | コミットの前に、テストを実行する。
提交前运行 pytest | 提交前运行pytest。
"""
CLASH = """
The staging database is Postgres 14 | Staging runs on Postgres 16
Card charges time out after 30 seconds | The card charge timeout is 2 minutes, since the bank is slow
The dev server listens on port 3000 | Dev server runs on port 8080
The API rate limit is 100 requests per minute | The API allows 500 requests per minute
We use Node 18 | The project requires Node 20
Uploads are limited to 10MB | Uploads are limited to 25 MB
Payment retries stop at three | Payment retries stop at 5
MAX_RETRIES is 3 | MAX_RETRIES = 5
The staging host is db1.example.com | The staging host is db2.example.com
Postgres 14 is used in staging | Staging runs on Postgres 16
The build uses Node 18 | Builds run on Node.js 20
Always use semicolons | Never use semicolons in this repo
Uploads go to the gateway. Max file size: 10 MB | Uploads go to the gateway. Max file size: 25 MB
Hooks retry failed calls 3 times, then give up | Hooks retry failed calls 5 times, then give up
Always update the release notes | Never update the release notes
use npm | use pnpm
Use `npm` to install dependencies | Install dependencies with pnpm, not npm
Run `npm test` before pushing | Run `yarn test` before pushing
Indent with tabs | Indent with spaces
The default branch is master | The default branch is main
Always squash commits before merging | Never squash commits before merging
Der Timeout beträgt 30 Sekunden | Der Timeout beträgt 60 Sekunden
El servidor escucha en el puerto 3000 | El servidor escucha en el puerto 8080
タイムアウトは30秒です | タイムアウトは60秒です
ステージングはPostgres 14です | ステージングではPostgres 16を使っています
超时时间是30秒 | 超时时间是60秒
요청 타임아웃은 30초입니다 | 요청 타임아웃은 60초입니다
"""
DISTINCT = """
Staging runs on Postgres 14 | Production runs on Postgres 16
Staging runs on Postgres 14 | Staging runs on Redis 7
The staging replica is Postgres 14 | Staging runs on Postgres 16
The API listens on port 8000 | The admin API listens on port 9000
Deploy the app to region 1 | Deploy the app to region 2
Port 80 is open | Port 443 is open
Worker 1 handles mail | Worker 2 handles mail
Worker 1 uses port 8001 | Worker 2 uses port 8002
The crash is tracked in issue 12 | The crash is tracked in issue 13
The library supports Python 3.9 | The library supports Python 3.12
Do not use Node 16 | Do not use Node 18
Charges time out after 60 seconds | Charges time out after 1 minute
The cache holds 100 MB | The cache holds 30 seconds
Use npm in the docs folder | Use pnpm in the web folder
Do not run all tests | Do not run any tests
Tokens are escaped | Tokens must be escaped
Sign in with your account | Sign in with our account
The proxy is blocked | The proxy blocks
Follow plan A | Follow the plan
Run the deploy script | Run the deploy task
Write the release notes | Write the release
Retry on status 502 | Retry on status 503
Uploads go to the gateway. Max file size: 10 MB | Mail goes through the relay. Max size: 25 MB
Never use npm | Never use yarn
Never push to main | Never force push to main
Run the migrations before the deploy | Run the deploy before the migrations
Run the linter before committing | Run the linter after committing
Run the tests with pnpm test in this package | Run the tests with go test in this package
The web app listens on the port in cfg.py | The api app listens on the port in cfg.py
Pass -v to the compiler | Pass -V to the compiler
Keep the count < 10 | Keep the count > 10
Run just the unit tests | Run the unit tests
Ignore *.py in the build | Ignore *.pyc in the build
Retry when the job is not idle | Retry when the job is idle
テストを実行する必要があります | ビルドを実行する必要があります
本番に直接デプロイしてください | 本番に直接デプロイしないでください
提交代码之前必须运行测试 | 提交代码之前必须运行构建
커밋하기 전에 테스트를 실행해야 합니다 | 커밋하기 전에 빌드를 실행해야 합니다
ต้องรันการทดสอบก่อนคอมมิต | ต้องรันการบิลด์ก่อนคอมมิต
यह काम करो | यह कम करो
ワーカー1はメールを処理する | ワーカー2はメールを処理する
"""


def pairs(table):
    return [row.split(" | ") for row in table.strip().split("\n")]


@pytest.mark.parametrize(
    ("table", "allowed"),
    [(SAME, {"same"}), (CLASH, {"clash"}), (DISTINCT, {"distinct", "alike"})],
    ids=["same", "clash", "distinct"],
)
def test_sentences_are_related_only_where_that_is_plain(table, allowed):
    assert [(*pair, relation(*pair)) for pair in pairs(table) if relation(*pair) not in allowed] == []


ALIKE = """
Ветка удаляется после мержа | После мержа ветка сразу удаляется
コミット前にテストを実行する | コミットの前にはテストを実行してください
Ejecuta las migraciones antes de los tests | Los tests fallan si no se ejecutan las migraciones
Never edit src/generated; `make proto` overwrites it | To change src/generated, run `make proto`
Deploy to region us-east-1 | Deploy to region eu-west-1
"""
UNLIKE = """
Use npm | Use tabs
Integration tests need Docker running | Tests must not hit the network; mock HTTP with respx
テストを書いてください | ログを消さないでください
"""


def test_a_looser_rewording_or_a_changed_value_in_any_language_is_left_to_a_judge():
    assert [pair for pair in pairs(ALIKE) if relation(*pair) != "alike"] == []
    assert {relation(*pair) for pair in pairs(UNLIKE)} == {"distinct"}
