//! The tree, searches and systems.

use super::*;

#[test]
fn a_crowd_is_one_line_of_the_tree_and_is_searched_to_its_end() {
    let mut app = new_app();
    let cannon =
        |at: u32| Cannon { damage: (at % 200) as u8, range: at as f32, ammo: Ammo::Shot, arcs: Vec::new() };
    app.world_mut().spawn_batch((0..20_000).map(|at| (Name::new(format!("Gun {at}")), cannon(at))));
    let elder = app.world_mut().spawn((Name::new("The Elder"), Age(0))).to_string();
    explore(&mut app, |client| {
        let top = client.call("children", json!({ "of": "scene:none" }));
        assert_eq!(
            (&top["rows"][0]["name"], &top["groups"][0]["count"]),
            (&json!("The Elder"), &json!(20_000))
        );
        let last = client.call("children", json!({ "of": top["groups"][0]["node"], "offset": 19_999 }));
        assert_eq!(last["rows"][0]["name"], "Gun 19999");
        for query in ["elder", "\"the e\"", "+Age", "-Cannon", "age", "Age>=0", "Name~eld", &elder] {
            assert_eq!(client.search(query), [elder.as_str()], "{query}");
        }
        assert_eq!(client.search("Cannon.damage<3 Cannon.ammo=shot").len(), 300);
        assert_eq!(client.search("gun Cannon.range>19997").len(), 2);
        for query in ["Cannon.range==7", "Cannon.range = 7", "Cannon.range> 6 Cannon.range <8"] {
            assert_eq!(client.search(query).len(), 1, "{query}");
        }
        let mistakes = [
            ("+Canon", "`Cannon`"),
            ("Cannon.rang>3", "`range`"),
            ("Age>abc", "is a number"),
            ("Age.x=1", "`x`"),
        ];
        for (query, reason) in mistakes {
            assert!(
                client.try_call("search", json!({ "query": query })).unwrap_err().contains(reason),
                "{query}"
            );
        }
    });
}

#[test]
fn the_view_is_found_and_listed() {
    #[derive(Component)]
    #[component(transient)]
    struct Halo;

    let mut app = new_app();
    let [plain, saint] = [0, 1].map(|age| app.world_mut().spawn(Age(age)));
    app.world_mut().add(saint, Halo).unwrap();
    let spark = app.world_mut().spawn((Transient, Parent(saint)));
    explore(&mut app, |client| {
        assert_eq!(client.search("halo"), [saint.to_string()]);
        assert_eq!(client.search("+Age -Halo"), [plain.to_string()]);
        let children = client.call("children", json!({ "of": saint.to_string() }));
        assert_eq!(children["rows"][0]["entity"], spark.to_string());
    });
}

#[test]
fn a_system_says_what_it_touches_and_why_it_is_where_it_is_or_idle() {
    fn fire(_: Query<(&Age, &mut Cannon)>) {}
    fn is_at_war() -> bool {
        false
    }

    let fire = System::new(fire).update_after(grow_older).run_if(is_at_war);
    let mut app = App::with_selection(rules().with_system(fire)).unwrap();
    app.world_mut().spawn_batch((0..3).map(Age));
    explore(&mut app, |client| {
        client.call("step", json!({}));
        let [older, fire] = ["grow_older", "fire"].map(|name| client.call("system", json!({ "name": name })));
        assert_eq!((&older["queries"][0]["entities"], &older["idle"]), (&json!(3), &Value::Null));
        assert_eq!((&fire["reads"], &fire["writes"]), (&json!(["Age"]), &json!(["Cannon"])));
        assert!(fire["place"].to_string().contains("grow_older"), "{fire}");
        assert!(fire["idle"].to_string().contains("is_at_war"), "{fire}");
    });
}
