#include "cloud/refusal.h"

#include "net/route.h"
#include "net/tls_failure.h"

static const char *code_name(int code)
{
    static const char *const names[] = {"OK",
                                        "CANCELLED",
                                        "UNKNOWN",
                                        "INVALID_ARGUMENT",
                                        "DEADLINE_EXCEEDED",
                                        "NOT_FOUND",
                                        "ALREADY_EXISTS",
                                        "PERMISSION_DENIED",
                                        "RESOURCE_EXHAUSTED",
                                        "FAILED_PRECONDITION",
                                        "ABORTED",
                                        "OUT_OF_RANGE",
                                        "UNIMPLEMENTED",
                                        "INTERNAL",
                                        "UNAVAILABLE",
                                        "DATA_LOSS",
                                        "UNAUTHENTICATED"};
    return names[code >= 0 && (size_t)code < PPU_COUNT(names) ? code : PPU_RPC_UNKNOWN];
}

static bool says(const struct ppu_refusal *refusal, const char *words)
{
    return strcasestr(refusal->message, words) || strcasestr(refusal->details, words);
}

bool ppu_refusal_is_about_size(const struct ppu_refusal *refusal)
{
    return refusal->code == PPU_RPC_RESOURCE_EXHAUSTED && says(refusal, "larger than max");
}

bool ppu_refusal_is_about_profile(const struct ppu_refusal *refusal)
{
    return ppu_refusal_is_about_size(refusal) || refusal->code == PPU_RPC_INVALID_ARGUMENT ||
           refusal->code == PPU_RPC_ALREADY_EXISTS;
}

static void hint_at_permission(const struct ppu_refusal *refusal, const struct ppu_caller *caller,
                               struct ppu_error *err)
{
    if (says(refusal, "requires a quota project")) {
        ppu_error_hint(err,
                       "pass -quota_project=%s, or run `gcloud auth application-default "
                       "set-quota-project %s`",
                       caller->project, caller->project);
    } else if (says(refusal, "SERVICE_DISABLED") || says(refusal, "has not been used in project")) {
        ppu_error_hint(err,
                       "run `gcloud services enable cloudprofiler.googleapis.com --project %s`",
                       *caller->quota_project ? caller->quota_project : caller->project);
    } else if (says(refusal, "ACCESS_TOKEN_SCOPE_INSUFFICIENT") ||
               says(refusal, "insufficient authentication scopes")) {
        ppu_error_hint(err,
                       "the token of %s lacks the monitoring.write scope; give the VM or node pool "
                       "that scope, or cloud-platform",
                       caller->identity);
    } else if (says(refusal, "USER_PROJECT_DENIED") || says(refusal, "permission to use project")) {
        ppu_error_hint(
            err,
            "grant %s roles/serviceusage.serviceUsageConsumer (serviceusage.services.use) "
            "on the quota project %s, or unset the quota project",
            caller->identity, caller->quota_project);
    } else if (says(refusal, "CONSUMER_INVALID")) {
        ppu_error_hint(err, "check the project id: %s does not exist, or was deleted",
                       caller->project);
    } else if (says(refusal, "BILLING_DISABLED") || says(refusal, "requires billing")) {
        ppu_error_hint(err, "enable billing for the project %s", caller->project);
    } else if (says(refusal, "SECURITY_POLICY_VIOLATED") || says(refusal, "vpcServiceControls")) {
        ppu_error_hint(
            err,
            "VPC Service Controls blocked %s; call from inside the perimeter, or ask for "
            "an ingress rule",
            caller->identity);
    } else {
        ppu_error_hint(
            err,
            "grant %s the role: `gcloud projects add-iam-policy-binding %s --member=%s:%s "
            "--role=roles/cloudprofiler.%s`",
            caller->identity, caller->project,
            strstr(caller->identity, ".gserviceaccount.com") ? "serviceAccount" : "user",
            strchr(caller->identity, '@') && !strchr(caller->identity, ' ') ? caller->identity
                                                                            : "EMAIL",
            caller->listing ? "user" : "agent");
    }
}

static ppu_status judge_quota(const struct ppu_refusal *refusal, const struct ppu_caller *caller,
                              struct ppu_error *err)
{
    if (ppu_refusal_is_about_size(refusal)) {
        ppu_error_hint(err, "this is about size, not quota; %s",
                       caller->listing
                           ? "the page is too large to receive"
                           : "a lower -max_upload_size fits the profile to the server's limit");
        return PPU_REFUSED;
    }
    bool daily = says(refusal, "per day") || says(refusal, "PerDay") || says(refusal, "daily") ||
                 says(refusal, "/d/") || says(refusal, "per_day") || says(refusal, "per-day");
    bool brief = says(refusal, "minute") || says(refusal, "second") || says(refusal, "/min/") ||
                 says(refusal, "RATE_LIMIT_EXCEEDED") || refusal->retry_delay > 0;
    if (brief && !daily) {
        ppu_error_hint(err,
                       "this limit clears by waiting: raise -retry_for, or slow down with -rate");
        return PPU_TRANSIENT;
    }
    ppu_error_hint(err,
                   "the daily quota of %s is used up, and waiting minutes will not help; go on "
                   "tomorrow or ask for more. -merge_window sends fewer profiles, and a fixed "
                   "-service_version spends less deployment quota",
                   caller->project);
    return PPU_REFUSED;
}

static ppu_status judge_connection(const struct ppu_refusal *refusal,
                                   const struct ppu_caller *caller, struct ppu_error *err)
{
    switch (ppu_tls_failure_of(refusal->message)) {
    case PPU_TLS_SERVER_CERTIFICATE:
        ppu_error_hint(err,
                       "the certificate of %s does not verify; give the right roots with -ca_file "
                       "or SSL_CERT_FILE%s",
                       caller->address, ppu_ca_caveat());
        return PPU_REFUSED;
    case PPU_TLS_CLIENT_CERTIFICATE:
        ppu_error_hint(err, "%s wants a client certificate, which uploads do not support",
                       caller->address);
        return PPU_REFUSED;
    case PPU_TLS_NOT_SPOKEN:
        ppu_error_hint(err, "%s does not speak TLS; an emulator needs -plaintext", caller->address);
        return PPU_REFUSED;
    case PPU_TLS_OTHER:
        break;
    }
    if (says(refusal, "proxy returned response code 40")) {
        ppu_error_hint(err, "the proxy %s refused the connection; check its password and its rules",
                       caller->proxy);
        return PPU_REFUSED;
    }
    ppu_error_hint(err, "check the network path to %s%s%s; `pprof-upload doctor` tests each step",
                   caller->address, *caller->proxy ? " through the proxy " : "", caller->proxy);
    return PPU_TRANSIENT;
}

static bool is_broken_connection(const struct ppu_refusal *refusal)
{
    return (refusal->code == PPU_RPC_INTERNAL || refusal->code == PPU_RPC_UNKNOWN) &&
           (says(refusal, "RST_STREAM") || says(refusal, "Stream removed") ||
            says(refusal, "Socket closed") || says(refusal, "Connection reset") ||
            says(refusal, "GOAWAY") || says(refusal, "Cancelling all calls"));
}

static ppu_status judge(const struct ppu_refusal *refusal, const struct ppu_caller *caller,
                        struct ppu_error *err)
{
    switch (is_broken_connection(refusal) ? PPU_RPC_UNAVAILABLE : refusal->code) {
    case PPU_RPC_CANCELLED: /* By a server that is restarting. */
    case PPU_RPC_UNAVAILABLE:
    case PPU_RPC_DEADLINE_EXCEEDED:
        return judge_connection(refusal, caller, err);
    case PPU_RPC_ABORTED:
        ppu_error_hint(
            err, "the server asks to try again later; -retry_for sets how long to keep trying");
        return PPU_TRANSIENT;
    case PPU_RPC_RESOURCE_EXHAUSTED:
        return judge_quota(refusal, caller, err);
    case PPU_RPC_PERMISSION_DENIED:
        hint_at_permission(refusal, caller, err);
        return PPU_REFUSED;
    case PPU_RPC_UNAUTHENTICATED:
        ppu_error_hint(
            err, "the token of %s is expired or of an unsupported kind; %s", caller->identity,
            caller->direct_federation
                ? "Cloud Profiler does not support direct Workload Identity Federation, so "
                  "impersonate a service account (-impersonate_service_account)"
                : "get a new one, or impersonate a service account");
        return PPU_AUTH;
    case PPU_RPC_ALREADY_EXISTS:
        ppu_error_hint(err, "other profiles have the times that were tried; -journal resumes a run "
                            "without repeating it");
        return PPU_REFUSED;
    case PPU_RPC_NOT_FOUND:
    case PPU_RPC_UNIMPLEMENTED:
        ppu_error_hint(err, "check -project_id (%s) and -api_addr (%s)", caller->project,
                       caller->address);
        return PPU_REFUSED;
    case PPU_RPC_INVALID_ARGUMENT:
        ppu_error_hint(err, "-dry_run shows what is sent");
        return PPU_REFUSED;
    default:
        return PPU_REFUSED;
    }
}

ppu_status ppu_refusal_explain(const struct ppu_refusal *refusal, const struct ppu_caller *caller,
                               struct ppu_error *err)
{
    bool detailed = *refusal->details;
    ppu_error_set(err, PPU_REFUSED, NULL, "%s: %s%s%s%s", code_name(refusal->code),
                  refusal->message, detailed ? " (" : "", refusal->details, detailed ? ")" : "");
    return err->status = judge(refusal, caller, err);
}
