use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};

use crate::digest::digest;
use crate::random;

/// Seals state that passes through a client, which can then neither read nor alter it.
pub(crate) struct Sealer(LessSafeKey);

impl Sealer {
    /// Without a secret, what it seals opens only in this process.
    pub fn new(secret: Option<&str>) -> Self {
        let key = secret.map_or_else(random::bytes, |secret| digest(&[b"request state", secret.as_bytes()]));
        Self(LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, &key).expect("the key has 32 bytes")))
    }

    /// It opens only with the same `binding`.
    pub fn seal(&self, content: String, binding: &[u8]) -> Option<String> {
        let (nonce, mut sealed) = (random::bytes::<NONCE_LEN>(), content.into_bytes());
        self.0.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(binding), &mut sealed).ok()?;
        Some(base64_simd::URL_SAFE_NO_PAD.encode_to_string([&nonce[..], &sealed].concat()))
    }

    pub fn open(&self, sealed: &str, binding: &[u8]) -> Option<String> {
        let mut bytes = base64_simd::URL_SAFE_NO_PAD.decode_to_vec(sealed).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let content = self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(binding), sealed).ok()?;
        String::from_utf8(content.to_vec()).ok()
    }
}
