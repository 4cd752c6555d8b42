"""Lists the commands that change or destroy live infrastructure."""

from stilltrue.gate.catalog.patterns import ANY
from stilltrue.gate.catalog.records import Table

_DESTROYS_PLANNED = ("destroys live infrastructure", "show what would go with the tool's plan or preview")
_APPLIES_PLANNED = ("changes live infrastructure", "show the changes with the tool's plan, preview or diff")
_STATE = (
    "rewrites the record of what infrastructure exists",
    "copy the state first, and let a person do this",
)
_DELETES = ("deletes resources in a live system", "list or describe them, and let a person delete them")
_CHANGES = ("changes a live system", "use the tool's dry run or diff, and let a person make the change")
_DEPLOYS = (
    "deploys to a live system",
    "build and run it locally, and leave the deployment to CI or a person",
)
_COPIES = ("uploads, moves or overwrites stored objects", "list them, or add the tool's option for a dry run")

_REMOVING = "delete|destroy|remove|rm|purge|unset|terminate|reset|erase|clear|down|uninstall"
_CHANGING = (
    "create|update|set|put|add|apply|patch|import|restore|rollback|restart|stop|start|scale|resize|enable|"
    "disable|promote|failover|upgrade|deploy|publish|upload|push|bulk"
)
_BY_VERB = {f"{_REMOVING}, * {_REMOVING}, * * {_REMOVING}": _DELETES}
_AWS_REMOVING = (
    "delete-*|terminate-*|remove-*|purge-*|deregister-*|revoke-*|batch-delete-*|schedule-key-deletion|"
    "admin-delete-*"
)
_AWS_CHANGING = (
    "create-*|update-*|put-*|modify-*|set-*|run-*|start-*|stop-*|reboot-*|attach-*|detach-*|disable-*|"
    "enable-*|authorize-*|restore-*|reset-*|rotate-*|change-*|execute-*|send-*|batch-write-*|publish*|"
    "disassociate-*|release-*|cancel-*|invoke|deploy|purchase-*|add-*|admin-*|associate-*|register-*|"
    "failover-*|promote-*|replace-*|import-*|transact-write-*|batch-put-*|upload-*|request-*"
)
_CLUSTER_CHANGING = (
    "apply|create|replace|patch|edit|scale|autoscale|set|label|annotate|taint|cordon|expose|run"
)

RULES: Table = {
    "terraform tofu terragrunt": {
        "destroy, apply -destroy, run-all|run destroy": _DESTROYS_PLANNED,
        "apply, run-all|run apply, test": _APPLIES_PLANNED,
        """state rm|mv|push|replace-provider, import|taint|force-unlock, workspace delete,
        init -force-copy|-migrate-state""": _STATE,
    },
    "pulumi": {
        "destroy|down !--preview-only": _DESTROYS_PLANNED,
        "up|update|watch": _APPLIES_PLANNED,
        "stack rm|import, state delete|rename|move|unprotect, import|cancel": _STATE,
    },
    "cdk cdktf aws-cdk": {"destroy": _DESTROYS_PLANNED, "deploy|bootstrap|watch|rollback": _APPLIES_PLANNED},
    "kubectl oc": {
        "delete|drain": _DELETES,
        f"{_CLUSTER_CHANGING}, rollout restart|undo|pause|resume": _CHANGES,
    },
    "helm": {"uninstall|un|delete|del": _DELETES, "install|upgrade|rollback": _CHANGES},
    "helmfile skaffold flux argocd eksctl kops istioctl nomad": {
        **_BY_VERB,
        "apply|sync|deploy|run|install|create|upgrade|bootstrap|stop": _CHANGES,
        "app|job sync|rollback|run|stop": _CHANGES,
    },
    "aws": {
        f"s3 rm|rb, * {_AWS_REMOVING}": _DELETES,
        "s3 mv, s3 cp|sync * s3:*, s3 sync --delete": _COPIES,
        f"""s3 mb, * {_AWS_CHANGING}
        !configure|start-query|stop-query|start-live-tail|admin-get-*|admin-list-*""": _CHANGES,
    },
    "gcloud az doctl hcloud oci linode-cli scw openstack": {
        f"... {_REMOVING}|delete-*|remove-*|deallocate !config|configurations|components|extension": _DELETES,
        "storage mv, storage cp|rsync ... * gs:*, ... upload-batch|sync": _COPIES,
        f"""... {_CHANGING}|submit|up|swap|seek|add-*|set-*|update-*
        !config|configurations|components|extension|account|auth""": _CHANGES,
    },
    "gsutil": {"rm|rb, rsync -d": _DELETES, "mv, cp|rsync ... * gs:*": _COPIES, "mb, * set|ch": _CHANGES},
    "bq": {"rm|truncate": _DELETES, "load|mk|update|cp|insert": _CHANGES},
    "stripe databricks modal sentry-cli influx etcdctl mc op doppler infisical hf huggingface-cli": {
        **_BY_VERB,
        "del|rb": _DELETES,
        "deploy, bundle deploy": _DEPLOYS,
    },
    "rclone s3cmd azcopy": {
        "delete|deletefile|purge|rmdirs|cleanup|del|rm|rb|remove": _DELETES,
        "sync|bisync|move|moveto|mv|put, copy|copyto|cp * *:*": _COPIES,
    },
    "fly flyctl railway": {
        **_BY_VERB,
        "deploy|launch|up|redeploy": _DEPLOYS,
        f"* {_CHANGING}, scale count|vm|memory": _CHANGES,
    },
    "vercel vc": {
        **_BY_VERB,
        "$ !-v|-h, deploy|redeploy|promote|rollback|.|./*": _DEPLOYS,
        "env|dns|domains add|update|buy, alias set": _CHANGES,
    },
    "netlify ntl heroku firebase": {
        "*:delete|*:destroy|*:remove|*:unset|*:reset|*:rm|*:uninstall|destroy": _DELETES,
        "deploy|*:deploy|*:release|*:promote|rollback|*:rollback|*:clone": _DEPLOYS,
        """*:set|*:update|*:import|*:create|*:add|*:push|*:restore|*:copy|*:scale|*:restart|*:stop|*:disable,
        restart|maintenance:on""": _CHANGES,
    },
    "wrangler": {
        f"{_REMOVING}, * {_REMOVING} !--local, * * {_REMOVING} !--local": _DELETES,
        "deploy|publish|rollback, pages|versions|triggers deploy|publish|upload": _DEPLOYS,
        "secret put|bulk, ... create|put|apply|restore --remote, d1 migrations apply !--local": _CHANGES,
    },
    "serverless sls sst sam amplify eb copilot azd convex": {
        "remove|delete|terminate|down, * delete|remove": _DESTROYS_PLANNED,
        "deploy|publish|push|sync|up|rollback|provision, * deploy": _DEPLOYS,
    },
    "supabase": {
        "projects|functions|branches delete, secrets unset, storage rm": _DELETES,
        "db push !--local, functions deploy, secrets set, config push, migration repair": _CHANGES,
    },
    "ansible-playbook": {"* !-C|--check|--syntax-check|--list-tasks|--list-hosts|--list-tags": _CHANGES},
    "ansible": {"-a|--args !-C|--check": _CHANGES},
    "cap mina dep": {"... deploy|deploy:*|rollback !*:check": _DEPLOYS},
    "kamal": {
        "remove|prune, * remove": _DELETES,
        "deploy|redeploy|setup|rollback, * boot|reboot|stop|restart": _DEPLOYS,
    },
    "eas": {"submit|update|deploy": _DEPLOYS},
    "surge": {ANY: _DEPLOYS},
    "docker": {
        "stack deploy|rm, service create|update|rm|scale|rollback, swarm leave": _CHANGES,
        "... up|down|stop|restart|kill|rm -H|--host|--context": _CHANGES,
    },
    "vault consul": {"delete, * delete|destroy|disable|revoke": _DELETES, "write, kv put|patch": _CHANGES},
}
JUDGED_IN_CODE: dict[str, str] = {}
