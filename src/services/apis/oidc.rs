//! The OpenID Connect provider: its sign-in URL, and verifying who signed in.

use std::{error::Error, io, num::NonZeroU32, sync::Arc, time::Duration};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use openidconnect::{
    AdditionalClaims, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IdToken, IssuerUrl,
    Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    TokenResponse,
    core::{
        CoreAuthPrompt, CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim,
        CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreProviderMetadata,
        CoreUserInfoClaims,
    },
};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::{
    model::domain::{text, time::Timestamp},
    services::{cache::Cache, config::OidcSettings, outbound},
};

/// Discovery results are cached, failures too. The time is short, so that a new key or the end of
/// an outage is noticed by itself.
const DISCOVERY_KEPT_FOR: Duration = Duration::from_secs(5);
/// There is one issuer, unless a reload has just changed it.
const ISSUERS_KEPT: u64 = 8;
const EXCHANGES_PER_SECOND: NonZeroU32 = NonZeroU32::new(5).expect("not zero");
const EXCHANGES_AT_ONCE: NonZeroU32 = NonZeroU32::new(50).expect("not zero");
const MAX_REPLY_BYTES: usize = 1 << 20;

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;
type Token =
    IdToken<Entra, CoreGenderClaim, CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm>;

/// Entra ID sends no `email_verified`. Its claim `xms_edov` says that the address's domain belongs
/// to the tenant.
#[derive(Debug, Deserialize, Serialize)]
struct Entra {
    xms_edov: Option<Value>,
}

impl AdditionalClaims for Entra {}

/// The values that tie the provider's response to one browser's sign-in attempt.
pub struct Challenge {
    pub state: String,
    pub nonce: String,
    pub verifier: String,
}

pub struct SignedIn {
    pub email: Option<String>,
    /// The provider vouches for the address.
    pub is_verified: bool,
    pub auth_time: Option<Timestamp>,
}

/// Rate limits that stop anonymous visitors from making sayso flood the provider.
pub struct Pacing {
    discovered: Cache<Result<Arc<Provider>, String>>,
    exchanges: DefaultDirectRateLimiter,
}

impl Default for Pacing {
    fn default() -> Self {
        let quota = Quota::per_second(EXCHANGES_PER_SECOND).allow_burst(EXCHANGES_AT_ONCE);
        Self {
            discovered: Cache::with_lifetime(DISCOVERY_KEPT_FOR, ISSUERS_KEPT),
            exchanges: RateLimiter::direct(quota),
        }
    }
}

impl Pacing {
    pub async fn provider(&self, issuer: &str) -> Result<Arc<Provider>, String> {
        let discover = async {
            let found = Provider::discover(issuer).await.map(Arc::new);
            found.inspect_err(|cause| tracing::warn!(cause, "OpenID Connect discovery failed"))
        };
        self.discovered.get_or_make(issuer, discover).await
    }

    pub fn may_exchange(&self) -> bool {
        self.exchanges.check().is_ok()
    }
}

pub struct Provider {
    metadata: CoreProviderMetadata,
    transport: Transport,
}

impl Provider {
    pub async fn discover(issuer: &str) -> Result<Self, String> {
        let issuer = IssuerUrl::new(issuer.to_owned()).map_err(causes)?;
        let http = outbound::client().map_err(outbound::describe)?;
        let transport = Transport { http, needs_https: issuer.url().scheme() == "https" };
        let send = |request| transport.clone().send(request);
        let metadata = CoreProviderMetadata::discover_async(issuer, &send).await.map_err(causes)?;
        Ok(Self { metadata, transport })
    }

    pub fn authorization_url(
        &self,
        settings: &OidcSettings,
        callback: Url,
        Challenge { state, nonce, verifier }: Challenge,
        is_fresh: bool,
    ) -> Url {
        let client = self.client(settings, callback);
        let pkce = PkceCodeChallenge::from_code_verifier_sha256(&PkceCodeVerifier::new(verifier));
        let flow = CoreAuthenticationFlow::AuthorizationCode;
        let mut request = client
            .authorize_url(flow, || CsrfToken::new(state), || Nonce::new(nonce))
            .add_scope(Scope::new("email".to_owned()))
            .set_pkce_challenge(pkce);
        if is_fresh {
            // `max_age` is also what obliges a provider to send `auth_time`.
            request = request.add_prompt(CoreAuthPrompt::Login).set_max_age(Duration::ZERO);
        }
        request.url().0
    }

    pub async fn exchange(
        &self,
        settings: &OidcSettings,
        callback: Url,
        challenge: Challenge,
        code: String,
    ) -> Result<SignedIn, String> {
        let client = self.client(settings, callback);
        let send = |request| self.transport.clone().send(request);
        let request = client.exchange_code(AuthorizationCode::new(code)).map_err(causes)?;
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(challenge.verifier));
        let tokens = request.request_async(&send).await.map_err(causes)?;
        let token = tokens.id_token().ok_or("the provider sent no ID token")?;
        let token: Token = token.to_string().parse().map_err(causes)?;
        // Zitadel adds its project as an audience. The token is ours if it was issued to us.
        let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
        let claims = token.into_claims(&verifier, &Nonce::new(challenge.nonce)).map_err(causes)?;
        let is_ours = claims.authorized_party().map(|party| **party == settings.client_id);
        if !is_ours.unwrap_or(claims.audiences().len() == 1) {
            return Err("the ID token is for another client too, or its azp is not ours".to_owned());
        }

        let owns_domain = claims.additional_claims().xms_edov.as_ref();
        let owns_domain = owns_domain.map(|it| it == true || it == "true" || it == "1");
        // The address and its verified flag are always taken from the same document.
        let (email, is_verified) = match (claims.email(), claims.email_verified().or(owns_domain)) {
            (Some(email), Some(is_verified)) => (Some(email.to_string()), is_verified),
            (email, _) if client.user_info_url().is_none() => {
                (email.map(|it| it.to_string()), false)
            }
            _ => {
                let (access, subject) = (tokens.access_token().clone(), claims.subject().clone());
                let request = client.user_info(access, Some(subject)).map_err(causes)?;
                let info: CoreUserInfoClaims =
                    request.request_async(&send).await.map_err(causes)?;
                (info.email().map(|email| email.to_string()), info.email_verified() == Some(true))
            }
        };
        Ok(SignedIn {
            email,
            is_verified,
            auth_time: claims.auth_time().map(|at| Timestamp(at.timestamp_micros())),
        })
    }

    fn client(&self, settings: &OidcSettings, callback: Url) -> Client {
        let id = ClientId::new(settings.client_id.clone());
        let secret = ClientSecret::new(settings.client_secret.expose_secret().to_owned());
        let methods = self.metadata.token_endpoint_auth_methods_supported();
        let takes_basic =
            methods.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic));
        CoreClient::from_provider_metadata(self.metadata.clone(), id, Some(secret))
            .set_redirect_uri(RedirectUrl::from_url(callback))
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
    }
}

#[derive(Clone)]
struct Transport {
    http: reqwest::Client,
    needs_https: bool,
}

impl Transport {
    async fn send(self, request: HttpRequest) -> io::Result<HttpResponse> {
        let failed = |error| io::Error::other(outbound::describe(error));
        let request = reqwest::Request::try_from(request).map_err(failed)?;
        if self.needs_https && request.url().scheme() != "https" {
            return Err(io::Error::other("the provider names an endpoint that is not https"));
        }
        let (mut reply, mut body) = (self.http.execute(request).await.map_err(failed)?, Vec::new());
        outbound::read(&mut reply, &mut body, MAX_REPLY_BYTES).await.map_err(io::Error::other)?;
        Ok(http::Response::from(reply).map(|_| body))
    }
}

fn causes(error: impl Error) -> String {
    text::causes(&error)
}
