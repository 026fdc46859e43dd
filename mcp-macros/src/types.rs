//! Borrowed parameters. Arguments are read as owned values, and then lent to the function.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, Lifetime, PathArguments, Type, TypeImplTrait, TypeReference, parse_quote_spanned};

use crate::attr::span_of;

fn plain(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => plain(&group.elem),
        Type::Paren(paren) => plain(&paren.elem),
        _ => ty,
    }
}

fn is_named(ty: &Type, name: &str) -> bool {
    matches!(plain(ty), Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == name))
}

fn inner<'a>(ty: &'a Type, container: &str) -> Option<&'a Type> {
    let Type::Path(path) = plain(ty) else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == container)?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    if let GenericArgument::Type(inner) = arguments.args.first()? { Some(inner) } else { None }
}

pub fn option_of(ty: &Type) -> Option<&Type> {
    inner(ty, "Option")
}

pub fn reference_of(ty: &Type) -> Option<&TypeReference> {
    if let Type::Reference(reference) = plain(ty) { Some(reference) } else { None }
}

pub fn is_unit(ty: &Type) -> bool {
    matches!(plain(ty), Type::Tuple(tuple) if tuple.elems.is_empty())
}

pub fn is_primitive(ty: &Type) -> bool {
    "bool u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize".split(' ').any(|name| is_named(ty, name))
}

fn borrows(ty: &Type) -> bool {
    reference_of(ty).is_some() || option_of(ty).or_else(|| inner(ty, "Vec")).is_some_and(borrows)
}

/// The type that is read for a parameter.
pub fn owned(ty: &Type) -> Type {
    let span = span_of(ty);
    let of = |container: TokenStream, item: &Type| {
        let item = owned(item);
        parse_quote_spanned!(span=> #container<#item>)
    };
    match (reference_of(ty).map(|reference| plain(&reference.elem)), option_of(ty), inner(ty, "Vec")) {
        _ if !borrows(ty) => without_lifetimes(ty),
        (Some(target), ..) if is_named(target, "str") => parse_quote_spanned!(span=> ::std::string::String),
        (Some(target), ..) if is_named(target, "Path") => parse_quote_spanned!(span=> ::std::path::PathBuf),
        (Some(Type::Slice(slice)), ..) => of(quote_spanned!(span=> ::std::vec::Vec), &slice.elem),
        (Some(target), ..) => without_lifetimes(target),
        (_, Some(item), _) => of(quote_spanned!(span=> ::core::option::Option), item),
        (.., Some(item)) => of(quote_spanned!(span=> ::std::vec::Vec), item),
        _ => without_lifetimes(ty),
    }
}

/// An expression of type `ty`, from the place `value` of its [`owned`] type.
pub fn lend(ty: &Type, value: TokenStream) -> TokenStream {
    let each = |item: &Type| {
        let lent = lend(item, quote!((*item)));
        quote!(map(|item| #lent))
    };
    match (reference_of(ty), option_of(ty), inner(ty, "Vec")) {
        _ if !borrows(ty) => value,
        (Some(reference), ..) => match (plain(&reference.elem), reference.mutability) {
            (Type::Slice(slice), _) if borrows(&slice.elem) => {
                let each = each(&slice.elem);
                quote!(&#value.iter_mut().#each.collect::<::std::vec::Vec<_>>()[..])
            }
            (Type::Slice(_), mutability) => quote!(&#mutability #value[..]),
            (target, mutability) if is_named(target, "str") || is_named(target, "Path") => quote!(&#mutability *#value),
            (_, mutability) => quote!(&#mutability #value),
        },
        (_, Some(item), _) => {
            let each = each(item);
            quote!(#value.as_mut().#each)
        }
        (.., Some(item)) => {
            let each = each(item);
            quote!(#value.iter_mut().#each.collect())
        }
        _ => value,
    }
}

/// `ty` as it can be named outside its function.
pub fn without_lifetimes(ty: &Type) -> Type {
    struct Static;
    impl VisitMut for Static {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            *lifetime = Lifetime::new("'static", lifetime.span());
        }
    }
    let mut ty = ty.clone();
    Static.visit_type_mut(&mut ty);
    ty
}

pub fn find_impl_trait(ty: &Type) -> Option<TypeImplTrait> {
    struct Find(Option<TypeImplTrait>);
    impl VisitMut for Find {
        fn visit_type_impl_trait_mut(&mut self, opaque: &mut TypeImplTrait) {
            self.0 = Some(opaque.clone());
            visit_mut::visit_type_impl_trait_mut(self, opaque);
        }
    }
    let mut find = Find(None);
    find.visit_type_mut(&mut ty.clone());
    find.0
}
