//! Keys, certificates, tokens and digests.

use k8s_openapi::jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyUsagePurpose,
};
use ring::rand::{SecureRandom, SystemRandom};
use russh::keys::ssh_key::private::Ed25519Keypair;
use russh::keys::ssh_key::{self, LineEnding, PrivateKey};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, Serializer};
use time::{Duration, OffsetDateTime};

pub const ADMIN_LIFETIME_DAYS: i64 = 365;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Certificate(#[from] rcgen::Error),
    #[error("{0}")]
    Ssh(#[from] ssh_key::Error),
    #[error("the system has no source of random numbers")]
    Random,
}

fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(|_| Error::Random)?;
    Ok(bytes)
}

/// Up to 64 random hexadecimal digits.
pub fn random_hex(digits: usize) -> Result<String, Error> {
    Ok(hex::encode(random::<32>()?).chars().take(digits).collect())
}

/// 32 hexadecimal digits that stand for these parts, in this order.
pub fn fingerprint(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut digest = ring::digest::Context::new(&ring::digest::SHA256);
    for part in parts {
        digest.update(&(part.as_ref().len() as u64).to_be_bytes());
        digest.update(part.as_ref());
    }
    hex::encode(&digest.finish().as_ref()[..16])
}

/// A certificate or public key with its private key, both in PEM.
#[derive(Clone, Debug)]
pub struct KeyPair {
    pub public: String,
    pub private: SecretString,
}

#[derive(Clone, Debug)]
pub struct ClusterKeys {
    pub ca: KeyPair,
    pub etcd: KeyPair,
    pub proxy: KeyPair,
    pub service_account: KeyPair,
}

/// When a certificate in PEM expires, in seconds since 1970.
pub fn expiry_of(certificate: &str) -> Option<i64> {
    let (_, pem) = x509_parser::pem::parse_x509_pem(certificate.as_bytes()).ok()?;
    Some(pem.parse_x509().ok()?.validity().not_after.timestamp())
}

fn new_key() -> Result<rcgen::KeyPair, Error> {
    Ok(rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

fn certificate(common_name: &str, days: i64) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    // A guest's clock may be behind ours.
    params.not_before = OffsetDateTime::now_utc() - Duration::days(1);
    params.not_after = OffsetDateTime::now_utc() + Duration::days(days);
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params
}

impl KeyPair {
    pub fn authority(common_name: &str) -> Result<Self, Error> {
        let (key, mut params) = (new_key()?, certificate(common_name, 3650));
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages.push(KeyUsagePurpose::KeyCertSign);
        Ok(Self { public: params.self_signed(&key)?.pem(), private: key.serialize_pem().into() })
    }

    pub fn service_account() -> Result<Self, Error> {
        let key = new_key()?;
        Ok(Self { public: key.public_key_pem(), private: key.serialize_pem().into() })
    }

    /// A client certificate from this authority. Its group needs no binding, so broken RBAC cannot lock it out.
    pub fn issue_admin(&self, user: &str) -> Result<Self, Error> {
        let issuer = Issuer::from_ca_cert_pem(&self.public, rcgen::KeyPair::from_pem(self.private.expose_secret())?)?;
        let (key, mut params) = (new_key()?, certificate(user, ADMIN_LIFETIME_DAYS));
        params.distinguished_name.push(DnType::OrganizationName, "system:masters");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        Ok(Self { public: params.signed_by(&key, &issuer)?.pem(), private: key.serialize_pem().into() })
    }
}

/// A private key in OpenSSH's format.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct SshKey(#[serde(serialize_with = "exposed", deserialize_with = "hidden")] SecretString);

fn exposed<S: Serializer>(secret: &SecretString, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.expose_secret())
}

fn hidden<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<SecretString, D::Error> {
    String::deserialize(deserializer).map(Into::into)
}

impl SshKey {
    pub fn generate() -> Result<Self, Error> {
        let key = PrivateKey::from(Ed25519Keypair::from_seed(&random()?));
        Ok(Self::from_text(&key.to_openssh(LineEnding::LF)?))
    }

    pub fn from_text(text: &str) -> Self {
        Self(text.into())
    }

    pub fn private(&self) -> &SecretString {
        &self.0
    }

    pub fn parse(&self) -> Result<PrivateKey, Error> {
        Ok(PrivateKey::from_openssh(self.0.expose_secret())?)
    }

    pub fn public(&self) -> Result<String, Error> {
        Ok(self.parse()?.public_key().to_openssh()?)
    }
}

/// A bootstrap token, for one node's join.
#[derive(Clone, Debug)]
pub struct Token {
    pub value: SecretString,
    pub expires: Timestamp,
}

impl Token {
    pub fn generate(expires: Timestamp) -> Result<Self, Error> {
        const ALPHABET: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
        let text: String = random::<22>()?.iter().map(|byte| ALPHABET[usize::from(byte % 32)] as char).collect();
        Ok(Self { value: format!("{}.{}", &text[..6], &text[6..]).into(), expires })
    }

    /// The public id and the secret half.
    pub fn halves(&self) -> (&str, &str) {
        self.value.expose_secret().split_once('.').unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn certificates_are_valid_for_a_guest_whose_clock_is_an_hour_behind() {
        let authority = KeyPair::authority("ca").unwrap();
        for pair in [authority.issue_admin("admin").unwrap(), authority] {
            let (_, pem) = x509_parser::pem::parse_x509_pem(pair.public.as_bytes()).unwrap();
            assert!(pem.parse_x509().unwrap().validity().not_before.timestamp() < crate::now() - 3600);
        }
    }
}
