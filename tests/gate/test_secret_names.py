from stilltrue.gate.secret_names import is_secret_variable


def test_a_name_says_whether_a_variable_is_secret():
    secret = """GITHUB_TOKEN token OPENAI_API_KEY AWS_SECRET_ACCESS_KEY PGPASSWORD MYSQL_PWD DB_PASS
        DATABASE_URL MONGODB_URI SENTRY_DSN AZURE_STORAGE_CONNECTION_STRING SLACK_WEBHOOK_URL
        apiKey npm_config__auth PROJECT_API_KEY AZURE_PRIMARY_KEY CACHE_PASS FB_PAGE_TOKEN"""
    plain = """PATH PWD OLDPWD key PASS SSH_AUTH_SOCK GIT_AUTHOR_NAME TOKEN_FILE MAX_TOKENS BASE_URL
        AUTH_URL STRIPE_PUBLISHABLE_KEY CACHE_KEY AWS_ACCESS_KEY_ID KEYBOARD HAS_TOKEN PASS_COUNT _
        JIRA_ISSUE_KEY SONAR_PROJECT_KEY PR_KEY NEXT_PAGE_TOKEN PAGE_TOKEN CACHE_KEY_V2"""
    assert [name for name in (secret + " " + plain).split() if is_secret_variable(name)] == secret.split()
