use kiln_ecs::prelude::*;

use crate::support::*;

macro_rules! speakers {
    ($($(#[$options:meta])* $name:ident),* $(,)?) => {$(
        $(#[$options])*
        fn $name(log: ResMut<Log>) {
            log.say(stringify!($name));
        }
    )*};
}

speakers!(a, b, c, d);

fn refusal(systems: impl IntoIterator<Item = System>) -> String {
    App::with_selection(selecting(systems)).unwrap_err().to_string().replace("ecs::order::", "")
}

mod nested {
    use super::*;

    #[system_group(update_after = alone)]
    struct Outer;

    #[system_group(update_in_group = Outer, update_before = after_inner)]
    struct Inner;

    speakers! {
        #[system(update_in_group = PresentationGroup)] draw,
        #[system(update_in_group = InitializationGroup)] input,
        #[system] alone,
        #[system(update_after = Outer)] after_outer,
        #[system(update_in_group = Outer)] after_inner,
        #[system(update_in_group = Inner)] inner_1,
        #[system(update_in_group = Inner)] inner_2,
    }

    #[test]
    fn a_frame_runs_its_three_groups_and_a_nested_group_before_its_next_sibling() {
        assert_eq!(
            frame(&mut app_of(module_path!())),
            "input alone inner_1 inner_2 after_inner after_outer draw"
        );
    }

    #[test]
    fn a_selection_leaves_out_items_modules_and_whole_groups() {
        let ran = |selection| frame(&mut App::with_selection(selection).unwrap());
        let all = || selecting([]).with_module(module_path!());
        assert_eq!(ran(all().without_item(alone).without_item(Inner)), "input after_inner after_outer draw");
        assert_eq!(ran(all().without_module("ecs::order").with_item(inner_2)), "inner_2");
    }

    #[test]
    fn the_order_prints_as_a_tree() {
        let printed = app_of(module_path!()).schedule().to_string().replace("ecs::order::nested::", "");
        assert!(
            printed.starts_with("kiln_ecs::InitializationGroup\n  input\nkiln_ecs::SimulationGroup\n"),
            "{printed}"
        );
        assert!(
            printed.contains("  Outer\n    Inner\n      inner_1\n      inner_2\n    after_inner\n"),
            "{printed}"
        );
    }
}

#[test]
fn constraints_apply_inside_three_bands() {
    let systems = [
        System::new(a).order_last(),
        System::new(b),
        System::new(c).order_first().update_after(d),
        System::new(d).order_first(),
    ];
    assert_eq!(frame(&mut app_with(systems)), "d c b a");
    assert!(
        refusal([System::new(a).order_first().order_last()]).contains("`a` cannot be both first and last")
    );
}

#[test]
fn a_constraint_across_bands_holds_or_is_an_error_naming_both() {
    assert_eq!(frame(&mut app_with([System::new(a).update_after(b), System::new(b).order_first()])), "b a");
    let error = refusal([System::new(a).update_before(b), System::new(b).order_first()]);
    assert!(error.contains("`a` cannot run before `b`: `b` is `order_first`"), "{error}");
}

#[test]
fn a_constraint_on_a_member_of_another_group_orders_the_groups() {
    let inside = || System::new(b).update_in_group(TransformGroup);
    assert_eq!(frame(&mut app_with([System::new(a).update_after(b), inside()])), "b a");
    let error = refusal([System::new(a).update_in_group(PresentationGroup).update_before(b), inside()]);
    assert!(error.contains("cycle") && error.contains("to have `a` before `b`"), "{error}");
    assert!(refusal([System::new(a).update_before(a)]).contains("that is itself"));
    assert!(refusal([inside().update_before(TransformGroup)]).contains("one is inside the other"));
}

#[test]
fn a_target_that_is_no_system_is_an_error() {
    let error = refusal([System::new(a).update_before(b)]);
    assert!(error.contains("`a` is ordered against `b`, which is not a system"), "{error}");
}

#[test]
fn ties_go_by_path_whatever_the_order_of_registration() {
    assert_eq!(frame(&mut app_with([System::new(c), System::new(a), System::new(b)])), "a b c");
}

#[test]
fn a_cycle_lists_only_the_systems_on_it() {
    let error = refusal([
        System::new(a).update_after(d),
        System::new(b).update_before(c),
        System::new(c).update_before(d),
        System::new(d).update_before(b),
    ]);
    assert!(error.contains("cycle: `b` before `c` before `d` before `b`\n"), "{error}");
}

#[test]
fn unordered_pairs_with_conflicting_access_are_listed() {
    fn reads(_: Query<&A, Without<Tag>>) {}
    fn writes_tagged(_: Query<&mut A, With<Tag>>) {}

    let app = app_with([
        System::new(a).update_before(reads),
        System::new(reads).update_before(b),
        System::new(b),
        System::new(c).update_after(a),
        System::new(d).order_last(),
        System::new(writes_tagged),
    ]);
    let own =
        app.schedule().ambiguities().into_iter().map(|pair| pair.to_string().replace("ecs::order::", ""));
    assert_eq!(own.collect::<Vec<_>>(), ["c and b both use Log"]);
}
